"""The model and the inputs are handed back as they were."""

from collections import OrderedDict, deque
from collections.abc import MutableMapping

import torch
from torch import nn


class Frozen(OrderedDict):
    """Like a diffusers config: it can be cleared, but takes no new items."""

    def __init__(self, **items):
        for key, value in items.items():
            super().__setitem__(key, value)

    def __setitem__(self, key, value):
        raise TypeError("frozen")


class Wrapper(MutableMapping):
    def __init__(self, **items):
        self.held = items

    def __getitem__(self, key):
        return self.held[key]

    def __setitem__(self, key, value):
        self.held[key] = value

    def __delitem__(self, key):
        del self.held[key]

    def __iter__(self):
        return iter(self.held)

    def __len__(self):
        return len(self.held)


def test_a_frozen_config_keeps_its_items(wired, carries_all):
    model = wired()
    model.config = Frozen(width=4)
    carries_all(model)
    assert model.config == {"width": 4}


def test_a_modules_containers_are_put_back_but_not_the_callers_log_within_one(wired, carries_all):
    def logs(m, x):
        m.log["seen"].append(len(x))
        m.log["last"] = x
        m.recent.append(x)
        return m.site(x)

    model = wired(logs)
    model.log, model.recent = {"seen": [0]}, deque([1], maxlen=2)
    carries_all(model)
    assert list(model.log) == ["seen"]
    assert len(model.log["seen"]) > 1
    assert model.recent == deque([1])


def test_an_embedding_that_rescales_itself_keeps_its_weights(wired, carries_all):
    embed = nn.Embedding(3, 4, max_norm=0.1)
    before = embed.weight.detach().clone()
    carries_all(wired(lambda m, x: m.site(x) + m.embed(torch.tensor(0)), embed=embed))
    assert torch.equal(embed.weight, before)


def test_a_frozen_layer_stays_frozen_when_train_would_free_it(wired, carries_all):
    class Frees(wired):
        def train(self, mode=True):
            self.site.requires_grad_(mode)
            return super().train(mode)

    model = Frees().requires_grad_(False)
    carries_all(model)
    assert not model.site.weight.requires_grad


def test_a_mapping_of_inputs_is_not_cut_down(wired, carries_all, x):
    inputs = Wrapper(x=x)
    carries_all(wired(), inputs, forward=lambda model, batch: model(batch["x"]))
    assert inputs["x"] is x


def test_the_precision_of_matrix_products_can_be_read_and_comes_back(wired, carries_all, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    seen = set()
    carries_all(wired(lambda m, x: seen.add(torch.get_float32_matmul_precision()) or m.site(x)))
    assert seen == {"highest"}
    assert torch.get_float32_matmul_precision() == "high"


def test_the_precision_can_be_read_once_the_caller_turns_tf32_off_again(wired, carries_all):
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        carries_all(wired())
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False
    assert torch.get_float32_matmul_precision() == "highest"
