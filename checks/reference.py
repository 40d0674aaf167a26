#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/python" "$0" "$@"'
"""Writes the values from PyTorch and scikit-learn that the Java tests compare with.

Each case here has a twin of the same name in lockstep-core's *ReferenceTest classes.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ensemble_twin
import ranking_twin
import resnet_twin
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from sklearn import metrics
from torch import Tensor, nn, optim
from torch.optim import lr_scheduler

FOLDER = Path(__file__).parent.parent / "lockstep-core/src/test/resources/reference"
tensors: dict[str, Tensor] = {}
numbers: dict[str, object] = {}


def keep(prefix: str, named: dict[str, Tensor]) -> None:
    for name, tensor in named.items():
        tensors[f"{prefix}/{name}"] = tensor.detach().to_dense().clone(memory_format=torch.contiguous_format)


def layer(name: str, module: nn.Module, *inputs: Tensor, call: Callable[..., Tensor] | None = None) -> None:
    """Records a forward and a backward pass in training mode, the state after them, and a pass in evaluation mode."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))  # so that no bias is 0 and no scale 1
    run = partial(call, module) if call else module
    keep(f"{name}/state", module.state_dict())
    given = {str(index): each.requires_grad_(each.is_floating_point()) for index, each in enumerate(inputs)}
    output = run(*inputs)
    weights = torch.randn(output.shape)
    leaves = dict(module.named_parameters()) | {key: each for key, each in given.items() if each.requires_grad}
    keep(f"{name}/input", given)
    keep(f"{name}/gradient", dict(zip(leaves, torch.autograd.grad(output, list(leaves.values()), weights), strict=True)))
    keep(f"{name}/after", dict(module.named_buffers()))
    module.eval()
    keep(name, {"output": output, "weights": weights, "evaluated": run(*inputs)})


def layers() -> None:
    r = torch.randn
    layer("linear", nn.Linear(5, 3), r(4, 5))
    layer("linear_3d_no_bias", nn.Linear(5, 3, bias=False), r(2, 4, 5))
    layer("linear_wide", nn.Sequential(nn.Linear(3, 256), nn.ReLU(), nn.Linear(256, 2)), r(4, 3))
    layer("linear_wide_no_bias", nn.Linear(2, 256, bias=False), r(3, 2))
    layer("conv1d", nn.Conv1d(2, 3, 3), r(2, 2, 7))
    layer("conv1d_options", nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2, bias=False), r(2, 4, 9))
    layer("conv2d", nn.Conv2d(1, 3, 3), r(2, 1, 6, 5))
    layer("conv2d_options", nn.Conv2d(4, 2, (3, 2), stride=(2, 1), padding=1, groups=2), r(2, 4, 6, 5))
    cnn = [nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(12, 2)]
    layer("cnn", nn.Sequential(*cnn), r(3, 2, 6, 6))
    layer("max_pool1d", nn.MaxPool1d(2), r(2, 2, 7))
    layer("max_pool2d", nn.MaxPool2d(3, stride=2, padding=1, dilation=2), r(2, 2, 7, 7))
    layer("avg_pool1d", nn.AvgPool1d(3, stride=2, padding=1), r(2, 2, 7))
    layer("avg_pool2d", nn.AvgPool2d(2), r(2, 2, 5, 4))
    layer("adaptive_avg_pool1d", nn.AdaptiveAvgPool1d(2), r(2, 2, 7))
    layer("adaptive_avg_pool2d", nn.AdaptiveAvgPool2d(1), r(2, 2, 3, 4))
    layer("batch_norm1d", nn.BatchNorm1d(3, eps=1e-3, momentum=0.3), 5 + r(6, 3))
    layer("batch_norm2d", nn.BatchNorm2d(2), r(3, 2, 4, 4))
    layer("layer_norm", nn.LayerNorm([3, 4]), r(2, 3, 4))
    layer("flatten", nn.Flatten(), r(2, 3, 2))
    activations = {"relu": nn.ReLU(), "gelu": nn.GELU(), "tanh": nn.Tanh(), "sigmoid": nn.Sigmoid(), "silu": nn.SiLU()}
    activations |= {"softplus": nn.Softplus(), "leaky_relu": nn.LeakyReLU(), "elu": nn.ELU()}
    for name, activation in (activations | {"softmax": nn.Softmax(1), "log_softmax": nn.LogSoftmax(1)}).items():
        layer(name, activation, 2 * r(3, 4))


def embeddings() -> None:
    ids = torch.tensor([[0, 2, 2], [5, 0, 1]])
    layer("embedding", nn.Embedding(6, 3), ids)
    layer("embedding_sparse", nn.Embedding(6, 3, sparse=True), ids)
    layer("embedding_padded", nn.Embedding(6, 3, padding_idx=2), ids)
    layer("bag_sum_sparse", nn.EmbeddingBag(6, 3, mode="sum", sparse=True), ids)
    layer("bag_max", nn.EmbeddingBag(6, 3, mode="max"), ids)
    layer("bag_offsets", nn.EmbeddingBag(6, 3, mode="mean"), ids.flatten(), torch.tensor([0, 1, 1]))
    padded, offsets = torch.tensor([[3, -1, -1], [-1, -1, -1], [1, 4, 1]]), torch.tensor([0, 1, 1])
    layer("bag_padded", nn.EmbeddingBag(6, 3, mode="mean"), padded, call=lambda m, x: m(x[x >= 0], offsets))


def attention() -> None:
    r = torch.randn
    padding = torch.tensor([[False, False, False], [False, False, True]])
    causal = torch.ones(3, 3, dtype=torch.bool).triu(1)
    heads = partial(nn.MultiheadAttention, 4, 2, batch_first=True)
    layer("attention", heads(), r(2, 3, 4), call=lambda m, x: m(x, x, x)[0])
    masked = (r(2, 2, 4), r(2, 3, 4), r(2, 3, 4), padding, causal[:2].repeat(4, 1, 1))
    layer("attention_masked", heads(), *masked, call=lambda m, q, k, v, p, a: m(q, k, v, p, attn_mask=a)[0])
    encoder = partial(nn.TransformerEncoderLayer, 4, 2, 6, dropout=0, batch_first=True)
    layer("encoder", encoder(), r(2, 3, 4))
    first = encoder(activation="gelu", norm_first=True)
    layer("encoder_masked", first, r(2, 3, 4), padding, causal, call=lambda m, x, p, a: m(x, a, p))


def transposed_convolutions() -> None:
    r = torch.randn
    layer("conv_transpose1d", nn.ConvTranspose1d(2, 3, 3), r(2, 2, 5))
    layer("conv_transpose1d_options", nn.ConvTranspose1d(4, 6, 3, 3, 2, 1, groups=2, bias=False, dilation=2), r(2, 4, 5))
    layer("conv_transpose2d", nn.ConvTranspose2d(1, 3, 2), r(2, 1, 4, 3))
    layer("conv_transpose2d_options", nn.ConvTranspose2d(4, 2, (3, 2), (2, 1), 1, (1, 0), groups=2), r(2, 4, 3, 4))


def with_states(module: nn.Module, x: Tensor, lengths: Tensor, *states: Tensor) -> Tensor:
    """The outputs and the final states of padded rows, in one vector."""
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    steps, ends = module(packed, states if len(states) == 2 else states[0])
    output = nn.utils.rnn.pad_packed_sequence(steps, batch_first=True, total_length=x.shape[1])[0]
    return torch.cat([each.flatten() for each in (output, *(ends if len(states) == 2 else [ends]))])


def last_state(module: nn.Module, x: Tensor) -> Tensor:
    ends = module(x)[1]
    hidden = ends[0] if isinstance(ends, tuple) else ends
    return torch.cat([hidden[-2], hidden[-1]], 1)


def recurrent() -> None:
    r = torch.randn
    for name, kind, states in (("lstm", nn.LSTM, 2), ("gru", nn.GRU, 1)):
        layer(name, kind(2, 3, batch_first=True), r(2, 4, 2), call=lambda m, x: m(x)[0])
        deep = partial(kind, 2, 3, num_layers=2, bidirectional=True, batch_first=True)
        layer(f"{name}_last", deep(bias=False), r(3, 4, 2), call=last_state)
        for case, lengths in (("states", [5, 5, 5, 5]), ("padded", [2, 4, 1, 2])):
            starts = [r(4, 4, 3) for _ in range(states)]
            layer(f"{name}_{case}", deep(), r(4, 5, 2), torch.tensor(lengths), *starts, call=with_states)


class Fields(nn.Module):
    """Categories of 3 and 4 ids in one table, and a bag of 5."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(7, width))
        self.bag0 = nn.EmbeddingBag(5, width, mode="mean")

    def forward(self, ids: Tensor, bag: Tensor) -> Tensor:
        lengths = (bag >= 0).sum(1)
        pooled = self.bag0(bag[bag >= 0], lengths.cumsum(0) - lengths)
        return torch.cat([self.weight[ids + torch.tensor([0, 3])], pooled[:, None]], 1)


class Recommender(nn.Module):
    """The five tabular models over 2 numbers and 3 fields, with embedding_dim 3, hidden [4] and bottom [5]."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind, self.table = kind, Fields(3)
        if kind == "dlrm":
            self.bottom = nn.Sequential(nn.Linear(2, 5), nn.ReLU(), nn.Linear(5, 3), nn.ReLU())
            self.top = nn.Sequential(nn.Linear(3 + 6, 4), nn.ReLU(), nn.Linear(4, 1))
        elif kind == "dcn":
            self.cross = nn.ModuleList([nn.Linear(11, 11), nn.Linear(11, 11)])
            self.deep, self.head = nn.Sequential(nn.Linear(11, 4), nn.ReLU()), nn.Linear(11 + 4, 1)
        else:
            self.deep = nn.Sequential(nn.Linear(11, 4), nn.ReLU(), nn.Linear(4, 1))
        if kind in ("wide_deep", "deepfm"):
            self.wide, self.wide_dense = Fields(1), nn.Linear(2, 1, bias=False)

    def forward(self, numbers: Tensor, ids: Tensor, bag: Tensor) -> Tensor:
        fields = self.table(ids, bag)
        if self.kind == "dlrm":
            dense = self.bottom(numbers)
            return self.top(torch.cat([dense, pair_products(torch.cat([dense[:, None], fields], 1))], 1))
        first = torch.cat([numbers, fields.flatten(1)], 1)
        if self.kind == "dcn":
            crossed = first
            for cross in self.cross:
                crossed = first * cross(crossed) + crossed
            return self.head(torch.cat([crossed, self.deep(first)], 1))
        logit = self.deep(first)
        if self.kind != "mlp":
            logit = logit + self.wide(ids, bag).sum(1) + self.wide_dense(numbers)
        return logit + pair_products(fields).sum(1, keepdim=True) if self.kind == "deepfm" else logit


def pair_products(fields: Tensor) -> Tensor:
    row, column = torch.triu_indices(fields.shape[1], fields.shape[1], 1)
    return (fields[:, row] * fields[:, column]).sum(2)


def recommenders() -> None:
    ids, bag = torch.tensor([[0, 3], [2, 3], [1, 0], [2, 1]]), torch.tensor([[1, 4], [0, -1], [-1, -1], [4, 4]])
    for kind in ("mlp", "wide_deep", "deepfm", "dcn", "dlrm"):
        layer(kind, Recommender(kind), torch.randn(4, 2), ids, bag)


def ensemble() -> None:
    """Records a loss and its gradients, and the answers, from raw rows and columns as model.json has them."""
    twin = ensemble_twin.Ensemble()
    loss = twin.loss()
    keep("ensemble/state", twin.state)
    keep("ensemble/gradient", dict(zip(twin.state, torch.autograd.grad(loss, list(twin.state.values())), strict=True)))
    keep("ensemble", {"loss": loss} | {f"answers/{name}": each for name, each in twin.answers().items()})
    numbers["ensemble"] = ensemble_twin.DESCRIPTION | {"rows": ensemble_twin.ROWS}


def rankers() -> None:
    """Records the outputs, the loss and its gradients for models with a sequence, from raw rows."""
    for kind in ranking_twin.SETTINGS:
        twin, name = ranking_twin.Ranker(kind), f"ranking/{kind}"
        outputs = twin.outputs()
        loss = twin.loss(outputs)
        keep(f"{name}/state", twin.state)
        keep(f"{name}/output", outputs)
        keep(f"{name}/gradient", dict(zip(twin.state, torch.autograd.grad(loss, list(twin.state.values())), strict=True)))
        keep(name, {"loss": loss})
        numbers[name] = twin.description()


def resnets() -> None:
    """Records each mode's output, gradients and buffers. The last two are joined in order of name, to keep the file small."""
    twins = {
        "basic": resnet_twin.ResNet(3, 2, [(1, 2, 2), (2, 3, 3)], None, pooled=True),
        "bottleneck": resnet_twin.ResNet(1, 2, [(1, 2, 5), (1, 3, 6)], 1, pooled=False),
        "grouped": resnet_twin.ResNet(1, 3, [(1, 4, 3), (1, 6, 5)], 2, pooled=True),
    }
    for name, twin in twins.items():
        parameters = [each for _, each in sorted(twin.named_parameters())]
        with torch.no_grad():
            for each in (*parameters, *(buffer for buffer in twin.buffers() if buffer.is_floating_point())):
                each.add_(0.1 * torch.randn_like(each))
        keep(f"resnet/{name}/state", twin.state_dict())
        pictures = torch.randn(3, twin.conv1.in_channels, 13, 10)
        weights = torch.randn_like(twin.eval()(pictures))
        keep(f"resnet/{name}", {"pictures": pictures, "weights": weights})
        for mode in ("evaluation", "training"):
            output = twin.train(mode == "training")(pictures)
            gradients = torch.cat([each.flatten() for each in torch.autograd.grad(output, parameters, weights)])
            buffers = torch.cat([each.flatten() for _, each in sorted(twin.named_buffers())])
            keep(f"resnet/{name}/{mode}", {"output": output, "gradients": gradients, "buffers": buffers})


def initial_weights() -> None:
    modules = {
        "linear": nn.Linear(300, 1000),
        "conv1d": nn.Conv1d(20, 1000, 5),
        "conv2d": nn.Conv2d(8, 1000, 3, groups=2),
        "batch_norm": nn.BatchNorm1d(10),
        "embedding": nn.Embedding(1000, 16),
        "bag": nn.EmbeddingBag(1000, 16),
        "encoder": nn.TransformerEncoderLayer(512, 4, 1024),
        "conv_transpose2d": nn.ConvTranspose2d(8, 1000, 3, groups=2),
        "lstm": nn.LSTM(20, 100),
        "gru": nn.GRU(20, 100),
    }
    for name, module in modules.items():
        for key, value in module.named_parameters():
            spread = [value.mean().item(), value.std().item(), value.abs().mean().item()]
            numbers[f"initial/{name}/{key}"] = spread


def losses() -> None:
    r = torch.randn
    classes, weights = torch.tensor([0, 2, 1, 2, 0]), torch.tensor([0.5, 2.0, 1.5])
    bits = torch.tensor([0.0, 1, 1, 0.25, 1])
    entropy, logistic = F.cross_entropy, F.binary_cross_entropy_with_logits
    cases: dict[str, tuple[Callable[..., Tensor], Tensor, Tensor]] = {
        "cross_entropy": (entropy, r(5, 3), classes),
        "weighted": (partial(entropy, weight=weights, ignore_index=1), r(5, 3), classes),
        "smoothed": (partial(entropy, weight=weights, label_smoothing=0.1), r(5, 3), classes),
        "sequence": (entropy, r(2, 3, 2), torch.tensor([[0, -100], [2, 1]])),
        "probabilities": (partial(entropy, weight=weights), r(5, 3), r(5, 3).softmax(1)),
        "binary": (logistic, 3 * r(5), bits),
        "binary_weighted": (partial(logistic, pos_weight=torch.tensor(2.5)), r(5), bits),
        "mse": (F.mse_loss, r(5, 2), r(5, 2)),
        "l1": (F.l1_loss, r(5, 2), r(5, 2)),
        "huber": (partial(F.huber_loss, delta=0.7), r(5, 2), r(5, 2)),
    }
    for name, (loss, output, labels) in cases.items():
        value = loss(output.requires_grad_(), labels)
        gradient = torch.autograd.grad(value, output)[0]
        keep(f"loss/{name}", {"output": output, "labels": labels, "value": value, "gradient": gradient})


def fit(name: str, model: nn.Module, x: Tensor, make: Callable[..., optim.Optimizer], clip: float = 1e9) -> None:
    """Records steps of five rows each, towards random targets."""
    y = torch.randn(model(x).shape)
    keep(f"fit/{name}", {"x": x, "y": y})
    keep(f"fit/{name}/start", model.state_dict())
    optimizer = make(model.parameters())
    for inputs, targets in zip(x.split(5), y.split(5), strict=True):
        optimizer.zero_grad()
        F.mse_loss(model(inputs), targets).backward()
        if clip < 1e9:
            nn.utils.clip_grad_norm_(model.parameters(), clip)
        optimizer.step()
    keep(f"fit/{name}/end", model.state_dict())


def small_network() -> nn.Module:
    return nn.Sequential(nn.Linear(4, 9), nn.Tanh(), nn.Linear(9, 2))


class Shared(nn.Module):
    """Two layers tie one weight, and two parameters are added together."""

    def __init__(self) -> None:
        super().__init__()
        self.a, self.b = nn.Parameter(torch.randn(4)), nn.Parameter(torch.randn(4))
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.second.weight = self.first.weight

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).tanh()) + (self.a + self.b)


def optimizers() -> None:
    cases: dict[str, Callable[..., optim.Optimizer]] = {
        "sgd": optim.SGD,
        "sgd_momentum": partial(optim.SGD, lr=0.1, momentum=0.9, dampening=0.2, weight_decay=0.1),
        "sgd_nesterov": partial(optim.SGD, lr=0.1, momentum=0.9, nesterov=True, maximize=True),
        "adam": optim.Adam,
        "adam_options": partial(optim.Adam, lr=0.05, betas=(0.8, 0.5), eps=1e-3, weight_decay=0.1, amsgrad=True),
        "adamw": partial(optim.AdamW, lr=0.05),
        "adagrad": optim.Adagrad,
        "adagrad_options": partial(optim.Adagrad, lr=0.1, lr_decay=0.2, weight_decay=0.1, initial_accumulator_value=1),
        "rmsprop": optim.RMSprop,
        "rmsprop_options": partial(optim.RMSprop, alpha=0.9, momentum=0.5, centered=True, weight_decay=0.1, maximize=True),
    }
    for name, make in cases.items():
        fit(name, small_network(), torch.randn(30, 4), make)
    fit("clipped", small_network(), torch.randn(30, 4), partial(optim.SGD, lr=0.5), clip=0.1)
    fit("shared", Shared(), torch.randn(30, 4), partial(optim.AdamW, lr=0.05))
    sparse: dict[str, Callable[..., optim.Optimizer]] = {"sgd": optim.SGD, "adagrad": optim.Adagrad}
    for name, make in sparse.items():
        fit(f"sparse_{name}", nn.Embedding(20, 3, sparse=True), torch.randint(12, (30, 2)), partial(make, lr=0.1))
    # SparseAdam places eps differently; at 1e-8 that is far below the tolerance.
    fit("sparse_adam", nn.Embedding(20, 3, sparse=True), torch.randint(12, (30, 2)), partial(optim.SparseAdam, lr=0.1))
    fit("planned", tied_and_frozen(), torch.randn(21, 4), partial(optim.SGD, lr=0.1, momentum=0.9))


def tied_and_frozen() -> nn.Module:
    """Of built-in layers alone."""
    first, tied = nn.Linear(12, 12), nn.Linear(12, 12)
    tied.weight = first.weight
    frozen = nn.Linear(4, 12).requires_grad_(False)
    return nn.Sequential(
        frozen, first, nn.LayerNorm(12), nn.GELU(), tied, nn.Tanh(), nn.Linear(12, 40), nn.ReLU(), nn.Linear(40, 2)
    )


def schedules() -> None:
    values = [5, 4, 4, 4.5, 4.2, 3, 3.1, 3.2, 3.3, 3.4, 3.5, 3.6]
    cases: dict[str, Callable[..., lr_scheduler.LRScheduler]] = {
        "warmup": partial(lr_scheduler.LinearLR, start_factor=1 / 4, total_iters=3),
        "step": partial(lr_scheduler.StepLR, step_size=3, gamma=0.5),
        "cosine": partial(lr_scheduler.CosineAnnealingLR, T_max=len(values), eta_min=0.1),
        "plateau": partial(lr_scheduler.ReduceLROnPlateau, factor=0.5, patience=1, cooldown=1, min_lr=0.2),
    }
    numbers["schedule/values"] = values
    for name, make in cases.items():
        optimizer = optim.SGD([torch.zeros(1)], lr=1)
        schedule, rates = make(optimizer), []
        for value in values:
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            schedule.step(*([value] if name == "plateau" else []))
        numbers[f"schedule/{name}"] = rates


def classifier(name: str, logits: Tensor, labels: Tensor) -> None:
    keep(f"metric/{name}", {"output": logits, "labels": labels})
    both = torch.stack([torch.zeros_like(logits), logits], 1) if logits.dim() == 1 else logits
    chances, predicted = both.double().softmax(1), both.argmax(1)
    binary = both.shape[1] == 2
    average = "binary" if binary else "macro"
    scores, truth = (chances[:, 1], labels) if binary else (chances, F.one_hot(labels))
    numbers[f"metric/{name}"] = {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "precision": metrics.precision_score(labels, predicted, average=average, zero_division=0),
        "recall": metrics.recall_score(labels, predicted, average=average),
        "f1": metrics.f1_score(labels, predicted, average=average),
        "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(truth, scores),
        "log_loss": metrics.log_loss(labels, chances),
    } | ({} if binary else {"top_2": metrics.top_k_accuracy_score(labels, chances, k=2)})


def scores() -> None:
    bits, classes = torch.randint(2, (60,)), torch.randint(4, (60,))
    classifier("one_logit_with_ties", (2 * (torch.randn(60) + bits - 0.5)).round() / 2, bits)
    classifier("two_logits", torch.randn(60, 2) + F.one_hot(bits), bits)
    never_last = torch.tensor([0, 0, 0, -8])
    classifier("four_classes", torch.randn(60, 4) + F.one_hot(classes) + never_last, classes)
    logits, groups = torch.randn(60) + bits, torch.arange(60).square() // 500
    groups[:2], bits[:2] = 99, 1  # a group of one class, which is left out
    keep("metric/grouped", {"output": logits, "labels": torch.stack([bits, groups], 1)})
    mixed = [groups == each for each in groups.unique() if len(bits[groups == each].unique()) == 2]
    total = sum(rows.sum().item() * metrics.roc_auc_score(bits[rows], logits[rows]) for rows in mixed)
    numbers["metric/grouped"] = {"group_auc": total / sum(rows.sum().item() for rows in mixed)}
    output, labels = torch.randn(60, 2), torch.randn(60, 2)
    keep("metric/regression", {"output": output, "labels": labels})
    mse = metrics.mean_squared_error(labels, output)
    numbers["metric/regression"] = {"mae": metrics.mean_absolute_error(labels, output), "mse": mse, "rmse": mse**0.5}


if __name__ == "__main__":
    models = (layers, embeddings, attention, transposed_convolutions, recurrent, recommenders, ensemble, initial_weights)
    for part in (*models, rankers, resnets, losses, optimizers, schedules, scores):
        torch.manual_seed(0)
        part()
    save_file(tensors, FOLDER / "tensors.safetensors")
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in numbers.items())
    (FOLDER / "numbers.json").write_text(f"{{\n{lines}\n}}\n")
