"""Small Hugging Face folders with random weights, and tokenizers of each kind that are trained on the spot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

WORDS = 400
WIDTH = 24
SIZES: dict[str, object] = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 40}
NO_DROPOUT: dict[str, object] = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
FAMILIES: dict[str, Mapping[str, object]] = {
    "bert": SIZES | NO_DROPOUT,
    "distilbert": {"dim": WIDTH, "n_layers": 2, "n_heads": 3, "hidden_dim": 40, "dropout": 0.0, "attention_dropout": 0.0},
    "roberta": SIZES | NO_DROPOUT | {"type_vocab_size": 1, "layer_norm_eps": 1e-5, "hidden_act": "gelu_new"},
}
transformers.logging.disable_progress_bar()
transformers.logging.set_verbosity_error()


def tokenizer_of(family: str, texts: Sequence[str]) -> Tokenizer:
    """WordPiece, which only BERT's lowers; byte-level BPE for RoBERTa; and Unigram for XLM-R."""
    if family.endswith("bert"):
        made = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        made.normalizer = normalizers.BertNormalizer(lowercase=family == "bert")
        made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        made.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
        trainer = trainers.WordPieceTrainer(vocab_size=WORDS, special_tokens=specials, limit_alphabet=150, show_progress=False)
    else:
        made = Tokenizer(models.BPE() if family == "roberta" else models.Unigram())
        made.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        usual = {"vocab_size": WORDS, "special_tokens": ["<s>", "<pad>", "</s>", "<unk>"], "show_progress": False}
        if family == "roberta":
            made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
            trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **usual)
        else:
            made.normalizer = normalizers.NFKC()
            made.pre_tokenizer = pre_tokenizers.Metaspace()
            trainer = trainers.UnigramTrainer(unk_token="<unk>", **usual)
    made.train_from_iterator(texts, trainer)
    return made


def write(family: str, texts: Sequence[str], folder: Path, with_head: bool = False) -> transformers.PreTrainedModel:
    """Returns the encoder. A head puts its weights under a prefix."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, vocab_size=WORDS, max_position_embeddings=66, **FAMILIES[family])
    model = (transformers.AutoModelForMaskedLM if with_head else transformers.AutoModel).from_config(config)
    for name, weight in model.named_parameters():
        torch.nn.init.normal_(weight, float(name.lower().endswith("norm.weight")), 0.2)
    model.save_pretrained(folder)
    tokenizer_of(family, texts).save(str(folder / "tokenizer.json"))
    return model.base_model
