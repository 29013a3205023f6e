import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import zerorate_protocol
from zerorate.federation import messages as m
from zerorate.models.bases import Polynomial, Splines
from zerorate.quantise import Quantiser
from zerorate_protocol import packing
from zerorate_protocol import zerorate_pb2 as wire
from zerorate_protocol.codec import TWINS, decode, encode
from zerorate_protocol.errors import ProtocolError, VersionError
from zerorate_protocol.ledger import Ledger

RECEIPT = m.Receipt(3, b"12345678")


def test_the_generated_code_is_that_of_the_proto_file(tmp_path):
    package = Path(zerorate_protocol.__file__).parent
    compile_proto = [
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        f"-I{package.parent}",
        f"--python_out={tmp_path}",
    ]
    subprocess.run([*compile_proto, package / "zerorate.proto"], check=True)
    assert (tmp_path / package.name / "zerorate_pb2.py").read_text() == (
        package / "zerorate_pb2.py"
    ).read_text()


@pytest.mark.parametrize("name", TWINS)
def test_each_message_has_the_fields_of_its_twin(name):
    own = {field.name for field in dataclasses.fields(TWINS[name]) if field.name != "kind" or name == "Fault"}
    assert own == set(getattr(wire, name).DESCRIPTOR.fields_by_name)


@pytest.mark.parametrize(
    "message",
    [
        m.Hello(),
        m.NameRows("default", pl.Series("id", ["007", "é", "a,b"])),
        m.Propose(b"s", 3, np.array([0, 2, 1]), None, None, 10, 1, "auto", 4, 0, 2**63 - 1),
        m.Install(b"d", np.eye(3), basis=Polynomial(np.zeros(2), np.ones(2), 1)),
        m.Install(b"d", np.eye(3, dtype=np.float32), basis=Splines(np.arange(3.0), (3,))),
        m.Average(b"d", b"s", 0, (5, 2), (7, 1), Quantiser.spanning(np.zeros(2), np.ones(2), 3)),
        m.Means(RECEIPT, np.array([[np.pi], [-1e-300]]), None, 0),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message_comes_back_as_it_was_sent(message):
    with np.printoptions(precision=17):
        assert repr(decode(encode(message))) == repr(message)


@pytest.mark.parametrize("bits", [0, 1, 3, 4, 8, 11, 16, 40])
def test_codes_are_packed_to_their_bits(bits):
    codes = np.random.default_rng(bits).integers(0, 2**bits, (1000, 3)) - 5
    packed = packing.pack_integers(codes)
    assert packed.ByteSize() <= 3000 * bits / 8 + 16
    np.testing.assert_array_equal(packing.unpack_integers(packed), codes)


def test_the_size_of_a_mean_does_not_depend_on_its_rows():
    sizes = {
        len(encode(m.Average(b"d", b"s", 0, (rows,), (1,), None)))
        + len(encode(m.Means(m.Receipt(rows, b"12345678"), np.ones((1, 1)), None, 0)))
        for rows in (1, 1000, 10**12)
    }
    assert len(sizes) == 1


def test_another_version_is_refused():
    with pytest.raises(VersionError, match="version 99"):
        decode(wire.Envelope(version=99, hello=wire.Hello()).SerializeToString())


def test_damaged_bytes_raise_nothing_but_a_protocol_error():
    generator, refused = np.random.default_rng(0), 0
    good = encode(m.Means(RECEIPT, None, generator.integers(0, 4, (40, 2)) ** 3, 0))
    for _ in range(2000):
        bad = bytearray(good)
        bad[generator.integers(len(bad))] = generator.integers(256)
        try:
            decode(bytes(bad))
        except ProtocolError:
            refused += 1
    assert refused > 200


def test_a_small_message_cannot_claim_a_huge_array():
    with pytest.raises(ProtocolError, match="limit"):
        packing.unpack_integers(wire.Integers(shape=[10**6, 10**6]))


def test_the_ledger_sums_by_phase_node_and_direction():
    ledger = Ledger()
    ledger.record("design", "a", "up", b"123")
    ledger.record("design", "b", "up", b"12")
    ledger.record("design", "a", "down", b"1")
    ledger.add(ledger.report())
    nodes = {"a": {"up": 6, "down": 2}, "b": {"up": 4, "down": 0}}
    assert ledger.report()["bytes"]["design"] == {"up": 10, "down": 2, "nodes": nodes}
