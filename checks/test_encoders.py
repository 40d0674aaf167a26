"""Pretrained text encoders, against Hugging Face's tokenizers and transformers."""

import csv
import json
import os
import random
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import tiny_encoders
import torch
from running import LOCKSTEP, PUBLIC, ROOT, JobTest
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

MINILM = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lockstep-minilm"
PIECES = [
    *["the", "Card", "REFUND", "isn't", "top-up", "3.14", "[SEP]", "<pad>", "...", "x" * 120, " ", " ", " ", "  "],
    *[
        "café",
        "cafe\u0301",
        "İstanbul",
        "Straße",
        "ΟΔΟΣ",
        "ﬁne",
        "Ｆull",
        "привет",
        "مرحبا",
        "हिन्दी",
        "退款",
        "カード",
        "한국어",
        "𠀀",
    ],
    *["😀", "👩\u200d👩\u200d👧", "🇫🇷", "🫨", "\x00", "\x07", "\t", "\r\n", "\x85", "\xa0", "\u200b", "\ufeff", "\ufffd"],
]


def awkward(count):
    draw = random.Random(0)
    return ["".join(draw.choices(PIECES, k=draw.randint(1, 25))) for _ in range(count)]


def banking():
    texts = []
    for path in sorted(PUBLIC.glob("banking77/*.csv")):
        with path.open(newline="") as file:
            texts += [row["text"] for row in csv.DictReader(file)]
    return texts


def pooled(model, tokens, first):
    hidden = model(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"]).last_hidden_state
    mask = tokens["attention_mask"][..., None]
    return hidden[:, 0] if first else (hidden * mask).sum(1) / mask.sum(1)


class EncoderTest(JobTest):
    def traced(self, *command):
        """Runs it with DJL told to be online, and returns its attempts to reach any network address."""
        trace = self.folder / "trace"
        strace = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
        self.start(*strace, *command, env={"DJL_OFFLINE": "false"}).finish()
        self.assertIn("exited with 0", trace.read_text())
        return re.findall(".*AF_INET.*", trace.read_text())

    def test_token_ids_are_those_of_tokenizers(self):
        texts = awkward(2000) + banking()
        (self.folder / "texts.json").write_text(json.dumps(texts))
        files = [self.folder / family for family in ("bert", "distilbert", "roberta", "xlm-roberta")]
        for file in files:
            tiny_encoders.tokenizer_of(file.name, texts[::10]).save(str(file))
        if MINILM.exists():
            files.append(shutil.copy(MINILM / "tokenizer.json", self.folder / "minilm"))
        jars = (ROOT / "lockstep-cli/target/class-path").read_text()
        self.assertEqual(self.traced("java", "-cp", jars, ROOT / "checks/TokenIds.java", "texts.json", 64, *files), [])
        for file in files:
            oracle = Tokenizer.from_file(str(file))
            oracle.no_padding()
            oracle.enable_truncation(64)
            for text, found in zip(texts, json.loads(Path(f"{file}.ids").read_text()), strict=True):
                self.assertEqual(found, oracle.encode(text).ids, (file.name, text))

    def test_bert(self):
        self.compare("bert")

    def test_distilbert_pooled_by_its_first_token(self):
        self.compare("distilbert", first=True, with_head=True)

    def test_roberta(self):
        self.compare("roberta", with_head=True)

    def compare(self, family, first=False, with_head=False):
        """One step of SGD at the rate 1 moves each weight by its gradient."""
        texts = [f"a {text} b".replace("<pad>", "") for text in awkward(45)]
        classes = torch.arange(len(texts)) % 3
        pq.write_table(pa.table({"note": texts, "y": [f"c{each}" for each in classes.tolist()]}), self.folder / "rows.parquet")
        model = tiny_encoders.write(family, texts, self.folder / "encoder", with_head)
        if first:
            (self.folder / "encoder/1_Pooling").mkdir()
            (self.folder / "encoder/1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
        head = {"head.weight": torch.randn(1, tiny_encoders.WIDTH, 3), "head.bias": torch.randn(1, 1, 3)}
        save_file(head, self.folder / "head.safetensors")
        column = {"type": "text", "encoder": "encoder", "max_length": 64}
        job = {
            "data": {"train": "rows.parquet", "label": "y", "columns": {"note": column}},
            "model": {"type": "ensemble", "init": {"from": "head.safetensors", "partial": True}},
            "optimizer": {"type": "sgd", "lr": 1},
            "schedule": {"type": "warmup", "length": 1},
            "train": {"epochs": 1, "batch_size": len(texts)},
        }
        (self.folder / "job.yaml").write_text(json.dumps(job))
        self.assertEqual(self.traced(LOCKSTEP, "train", "job.yaml", "--out=run"), [])
        self.start(LOCKSTEP, "embed", "run", "rows.parquet", "--out=vectors.parquet").finish()
        self.start(LOCKSTEP, "export", "run", "--format=huggingface", "--out=tuned").finish()

        tokenizer = AutoTokenizer.from_pretrained(self.folder / "tuned")
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=64, return_tensors="pt")
        logits = pooled(model, tokens, first) @ head["head.weight"][0] + head["head.bias"][0]
        torch.nn.functional.cross_entropy(logits, classes).backward()
        after = load_file(self.folder / "tuned/model.safetensors")
        self.assertEqual(set(after), set(model.state_dict()))
        for name, weight in model.named_parameters():
            expected = torch.zeros_like(weight) if weight.grad is None else weight.grad
            torch.testing.assert_close(weight - after[name], expected, atol=1e-5, rtol=1e-4, msg=name)
        self.assertGreater(model.embeddings.word_embeddings.weight.grad.abs().max(), 1e-3)

        vectors = torch.tensor(list(pq.read_table(self.folder / "vectors.parquet").to_pydict().values())).T
        tuned = AutoModel.from_pretrained(self.folder / "tuned")
        torch.testing.assert_close(vectors, pooled(tuned, tokens, first), atol=1e-5, rtol=1e-4)
