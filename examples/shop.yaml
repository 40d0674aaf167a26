# Which product will each customer buy next? docs/recommenders.md goes on from here.
task: next_item
data:
  train: data/shop-events.csv
  user: customer
  item: product
  time: bought
