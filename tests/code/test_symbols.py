import pytest

from keptwell.code.symbols import Symbol, outline

SAMPLES = {
    "a.py": (
        "LIMIT = 3\nclass Cart:\n    def add(self):\n        x = 1\ndef total(): ...\n",
        "variable LIMIT, class Cart, method Cart.add, function total",
    ),
    "a.js": (
        "const fs = require('fs')\nconst LIMIT = 3\nclass Cart { add() {} }\n"
        "const total = () => 1\nCart.prototype.clear = function () {}\n",
        "variable LIMIT, class Cart, method Cart.add, function total, function clear",
    ),
    "a.ts": (
        "export interface Item { price(): number }\ntype Id = string\nenum Size { S }\n"
        "export const LIMIT = 3\nexport abstract class Cart { add = () => 1 }\n",
        "interface Item, method Item.price, type Id, enum Size, variable LIMIT, class Cart, method Cart.add",
    ),
    "a.tsx": ("export const Cart = () => <p>hi</p>\n", "function Cart"),
    "a.go": (
        "package a\nconst Limit = 3\ntype Cart struct{}\nfunc (c *Cart) Add() {}\nfunc Total() {}\n",
        "variable Limit, struct Cart, method Cart.Add, function Total",
    ),
    "a.rs": (
        "struct Cart<T>(T);\nimpl<T> Cart<T> { pub fn add(&self) {} }\ntrait Priced {}\n",
        "struct Cart, impl Cart, method Cart.add, interface Priced",
    ),
    "A.java": (
        "class Cart {\n static final int LIMIT = 3;\n @Override\n public void add() {}\n}\n",
        "class Cart, variable Cart.LIMIT, method Cart.add",
    ),
    "a.c": (
        "#define LIMIT 3\nstruct cart { int n; };\nstatic char *total(int a) { return 0; }\n",
        "macro LIMIT, struct cart, function total",
    ),
    "a.cpp": (
        "class Cart { void add(); };\nint &Cart::total() { return n; }\n",
        "class Cart, method Cart.add, function Cart.total",
    ),
    "A.cs": (
        "namespace Shop { class Cart { public int Size { get; } void Add() {} } }\n",
        "class Cart, variable Cart.Size, method Cart.Add",
    ),
    "a.rb": (
        "module Shop\n class Cart\n  def add(x)\n   x\n  end\n end\nend\n",
        "module Shop, class Shop.Cart, method Cart.add",
    ),
    "a.php": ("<?php class Cart { function add() {} }\n", "class Cart, method Cart.add"),
    "a.kt": ("data class Cart(val n: Int)\nprivate fun total() = 1\n", "class Cart, function total"),
    "a.sh": ("deploy() {\n  true\n}\n", "function deploy"),
    "a.md": ("class Cart is described here\n", ""),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_are_found(path):
    text, expected = SAMPLES[path]
    found = [f"{symbol.kind} {'.'.join(filter(None, [symbol.parent, symbol.name]))}" for symbol in outline(path, text)]
    assert ", ".join(found) == expected


def test_signature_is_one_line_without_the_body():
    text = "# é\n@cache\ndef total(\n    a: int,\n    b: int,\n) -> int:\n    # why\n    return a\n"
    assert outline("a.py", text) == [Symbol("total", "function", "def total(a: int, b: int) -> int", 3, 8)]


def test_broken_code_still_gives_what_is_whole():
    assert outline("a.py", "def whole():\n    pass\n\nclass (((\n")[0].name == "whole"


def test_deeply_nested_code_is_read():
    text = "function top() {}\nx = " + "[" * 20_000 + "]" * 20_000
    assert [symbol.name for symbol in outline("a.js", text)] == ["top"]
