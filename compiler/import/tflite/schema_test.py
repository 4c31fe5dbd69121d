"""Checks schema.fbs against the Python classes that LiteRT generates from the real schema."""

import inspect
import pathlib
import re

import pytest
from ai_edge_litert import schema_py_generated as litert

SCHEMA = re.sub(r"//.*", "", pathlib.Path(__file__).with_name("schema.fbs").read_text())
SCALARS = {
    "bool": "Bool",
    "byte": "Int8",
    "ubyte": "Uint8",
    "ushort": "Uint16",
    "int": "Int32",
    "uint": "Uint32",
    "long": "Int64",
    "ulong": "Uint64",
    "float": "Float32",
}


def declarations(keyword):
    return dict(re.findall(keyword + r" (\w+)[^{]*\{([^}]*)\}", SCHEMA))


ENUMS, UNIONS, TABLES = declarations("enum"), declarations("union"), declarations("table")
STORAGE = SCALARS | {name: SCALARS[t] for name, t in re.findall(r"enum (\w+) : (\w+)", SCHEMA)}


def fields(table):
    """Yields (id, name as LiteRT spells it, type, default) for each field that is read."""
    slot = 0
    for name, kind, rest in re.findall(r"(\w+): ([\w\[\]]+)([^;]*);", TABLES[table]):
        name = name.title().replace("_", "")
        if kind in UNIONS:
            yield slot, name + "Type", "ubyte", 0
            slot += 1
        if "deprecated" not in rest:
            yield slot, name, kind, float(rest.strip(" =").replace("true", "1") or 0)
        slot += 1


@pytest.mark.parametrize("name", [*ENUMS, *UNIONS])
def test_enumerators(name):
    ours = {k: int(v) for k, v in re.findall(r"(\w+) = (\d+)", (ENUMS | UNIONS)[name])}
    theirs = {k: v for k, v in vars(getattr(litert, name)).items() if not k.startswith("_")}
    assert ours
    assert ours == (theirs if name in ENUMS else {k: theirs[k] for k in ours})


@pytest.mark.parametrize("table", TABLES)
def test_ids_types_and_defaults(table):
    for slot, name, kind, default in fields(table):
        writer = inspect.getsource(getattr(litert, f"{table}Add{name}"))
        storage, their_slot, their_default = re.search(
            r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", writer
        ).groups()
        ours = (slot, STORAGE.get(kind, "UOffsetTRelative"), default)
        assert ours == (int(their_slot), storage, float(their_default)), name

        reader = inspect.getsource(getattr(getattr(litert, table), name))
        element = kind.strip("[]")
        assert ("self, j" in reader) == kind.startswith("["), name
        if element in STORAGE:
            assert f"Get(flatbuffers.number_types.{STORAGE[element]}Flags" in reader, name
        elif element in TABLES:
            assert f"obj = {element}()" in reader, name


# A composite's attributes only describe its decomposition, which is what aotc compiles.
@pytest.mark.parametrize("table", re.findall(r"(\w+) =", UNIONS["BuiltinOptions"]))
def test_no_attribute_is_left_out(table):
    theirs = {name.lower() for name in vars(getattr(litert, table + "T")())}
    assert {name.lower() for _, name, _, _ in fields(table)} == theirs
