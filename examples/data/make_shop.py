"""Writes shop-events.csv: made-up purchases, in which customers keep to a hobby and tend to buy its products in order."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

HOBBIES = ["camping", "baking", "cycling", "painting", "fishing", "knitting", "gardening", "running"]
PRODUCTS_OF_HOBBY = 15
CUSTOMERS = 300


def purchases(draw: random.Random) -> list[list[object]]:
    prices = {(hobby, number): draw.randrange(5, 90) for hobby in HOBBIES for number in range(PRODUCTS_OF_HOBBY)}
    rows: list[list[object]] = []
    for customer in range(CUSTOMERS):
        hobby, number, age = draw.choice(HOBBIES), draw.randrange(PRODUCTS_OF_HOBBY), draw.randrange(18, 80)
        time = datetime(2026, 1, 1)
        for _ in range(draw.randint(4, 11)):
            time += timedelta(minutes=draw.randrange(60, 40_000))
            hobby = hobby if draw.random() < 0.9 else draw.choice(HOBBIES)
            number = (number + draw.choice([1, 1, 1, 2, 3])) % PRODUCTS_OF_HOBBY
            rows.append([f"c{customer}", f"{hobby}-{number}", f"{time:%Y-%m-%d %H:%M}", hobby, prices[hobby, number], age])
    draw.shuffle(rows)
    return rows


if __name__ == "__main__":
    with Path(__file__).with_name("shop-events.csv").open("w", newline="") as file:
        header: list[object] = ["customer", "product", "bought", "hobby", "price", "age"]
        csv.writer(file, lineterminator="\n").writerows([header, *purchases(random.Random(0))])
