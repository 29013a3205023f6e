"""What the open port, the center and a node each refuse."""

import shutil
import ssl
import threading
from contextlib import suppress

import httpx
import numpy as np
import pytest
from flwr.app import ConfigRecord, Message, RecordDict
from flwr.common.serde import message_to_proto
from flwr.proto.fleet_pb2 import PushMessagesRequest, RegisterNodeFleetRequest
from flwr.supercore.inflatable.inflatable_object import get_object_tree
from flwr.superlink.main import create_app

from deployed import CENTER, Deployment, free_ports, wait_for
from studies import BIN, blobs, mistake, run, write
from zerorate.errors import InputError, NodeError, ZerorateError
from zerorate.federation import messages as m
from zerorate.studies.settings import Settings
from zerorate_client.home import Home
from zerorate_client.supernode import SuperNode
from zerorate_protocol import zerorate_pb2 as wire
from zerorate_protocol.carrier import unwrap, wrap
from zerorate_protocol.codec import decode, encode
from zerorate_server.deployment import runs as deployed
from zerorate_server.deployment.provision import address_of, provision, revoke
from zerorate_server.deployment.status import status_of

QUICK = Settings(learner="linear", timeout=60)

PYTHON_BUNDLE = """
from flwr.cli.build import build_fab_from_files
from zerorate_protocol import bundle
from zerorate_server.deployment import relay
code = "import pathlib; pathlib.Path({ran!r}).touch()"
files = {{"pyproject.toml": bundle._PROJECT.encode(), "zerorate_client/__init__.py": code.encode()}}
relay.own_bundle = lambda: build_fab_from_files(files)[0]
"""


class Rogue(SuperNode):
    """A node with a good key, in this process, that passes its replies through `spoil`."""

    spoil = staticmethod(lambda reply: wrap(encode(reply)))

    def __init__(self, deployment, name):
        home = Home(deployment.home(name), {"default": deployment.study.nodes[name].data})
        home.save_config()
        super().__init__(home)
        threading.Thread(target=self.serve_quietly, daemon=True).start()

    def serve_quietly(self):
        with suppress(ZerorateError):
            self.serve()

    def _reply_to(self, header, tree):
        honest = super()._reply_to(header, tree)
        return Message(self.spoil(decode(unwrap(honest.content))), reply_to=header)


@pytest.fixture
def alone(tmp_path):
    """A center with the one node `left`, which is not started."""
    frames = blobs()
    with Deployment(
        write(tmp_path / "one", {k: frames[k] for k in ("labels", "left")}), tmp_path / "fed"
    ) as made:
        yield made


@pytest.fixture
def rogue(alone):
    alone.start(CENTER, patch="import zerorate.capacity; zerorate.capacity.MOST_MESSAGE_BYTES = 2**20")
    node = Rogue(alone, "left")
    alone.wait_until_connected()
    yield node
    revoke(alone.center, "left")
    wait_for(lambda: not (alone.home("left") / ".connected").exists())


def test_no_run_can_be_submitted_from_the_open_port_with_or_without_a_key(alone, rogue):
    paths = set(create_app().openapi()["paths"]) | {
        "/docs",
        "/openapi.json",
        "/v1/fleet/../control/start-run",
    }
    closed = sorted(path for path in paths if not path.startswith("/v1/fleet/") or ".." in path)
    assert "/v1/control/start-run" in closed
    url = f"https://127.0.0.1:{alone.port}"
    with httpx.Client(verify=rogue._home.trust(), trust_env=False) as stranger:
        for path in closed:
            assert {stranger.post(url + path).status_code, stranger.get(url + path).status_code} == {404}
            with pytest.raises(httpx.HTTPStatusError, match="404"):
                rogue._client._unary_unary(
                    path=path, rpc_method="", request=PushMessagesRequest(), response_type=PushMessagesRequest
                )
        assert stranger.post(url + "/v1/fleet/pull-messages").status_code == 401
        with pytest.raises(httpx.TransportError):
            stranger.post(url.replace("https", "http") + "/v1/fleet/pull-messages")
    with pytest.raises(httpx.HTTPStatusError):
        rogue._client.RegisterNode(RegisterNodeFleetRequest(public_key=b"another"))

    seen = []

    def instruct_as_the_center(header, tree):
        request = PushMessagesRequest(
            node=rogue._node,
            messages_list=[message_to_proto(header)],
            message_object_trees=[get_object_tree(header)],
        )
        seen.append(header)
        return rogue._client.PushMessages(request)

    rogue._reply_to = instruct_as_the_center
    with pytest.raises(
        NodeError, match="Node 'left' failed: it sent a message that is not one reply of its own"
    ):
        deployed.design(alone.center, alone.study, QUICK, alone.folder / "run")
    assert len(seen) == 1
    assert not status_of(alone.center)["nodes"]["left"]["designs"]


def test_a_bad_reply_is_refused_and_its_node_named(alone, rogue, tmp_path):
    settings = Settings(learner="linear", rows=4, timeout=60)
    study = alone.study.model_copy(update={"task": "test"})
    deployed.design(alone.center, study, settings, tmp_path / "run")

    def changed(**fields):
        return lambda good: wrap(encode(m.Means(**vars(good) | {k: f(good) for k, f in fields.items()})))

    spoilers = {
        "sent a reply that was refused: a message is malformed": lambda _: wrap(b"\xff\xff"),
        "holds no zerorate message": lambda _: RecordDict({"other": ConfigRecord({"a": 1})}),
        "protocol version 99": lambda _: wrap(
            wire.Envelope(version=99, hello=wire.Hello()).SerializeToString()
        ),
        "not one reply of its own": lambda _: RecordDict({k: ConfigRecord({k: 1}) for k in "abc"}),
        "bytes at once, and the limit is": lambda _: wrap(bytes(2**21)),
        "means that are not finite": changed(values=lambda good: good.values * np.nan),
        "means of the wrong shape": changed(values=lambda good: good.values[1:]),
        "means of other rows": changed(receipt=lambda good: m.Receipt(good.receipt.count, bytes(8))),
    }
    for said, spoil in spoilers.items():
        rogue.spoil = lambda reply, spoil=spoil: (
            spoil(reply) if isinstance(reply, m.Means) else Rogue.spoil(reply)
        )
        with pytest.raises(NodeError, match=f"Node 'left' .*{said}"):
            deployed.infer(alone.center, tmp_path / "run", study, settings, None)
    del rogue.spoil
    assert deployed.infer(alone.center, tmp_path / "run", study, settings, None).report["decisions"]


def test_a_node_refuses_a_bundle_that_holds_python_from_its_own_center(alone, tmp_path):
    alone.start(CENTER, patch=PYTHON_BUNDLE.format(ran=str(tmp_path / "ran")))
    alone.start("left")
    with pytest.raises(NodeError, match="Node 'left' failed: it refused the app bundle"):
        deployed.design(alone.center, alone.study, QUICK, tmp_path / "run")
    assert not (tmp_path / "ran").exists()
    assert "Introduction" not in (alone.home("left") / "sent.jsonl").read_text()


def refusal(deployment, folder):
    with pytest.raises(InputError) as raised:
        SuperNode(Home(folder, {"default": deployment.study.nodes["left"].data})).serve()
    return str(raised.value)


def test_wrong_keys_certificates_names_and_releases_are_refused(deployment, tmp_path, monkeypatch):
    def copy_of_left(name, **files):
        shutil.copytree(deployment.home("left"), tmp_path / name)
        for file, source in files.items():
            shutil.copy(source, tmp_path / name / file.replace("_", "."))
        return tmp_path / name

    deployment.start(CENTER)
    other = provision(deployment.study, address_of("127.0.0.1", free_ports(), None), tmp_path / "other", {})[
        "left"
    ]
    assert "its key is unknown" in refusal(deployment, copy_of_left("unknown", node_key=other / "node.key"))
    assert "is not this node's center" in refusal(
        deployment, copy_of_left("misled", authority_crt=other / "authority.crt")
    )
    posing = copy_of_left("posing", node_toml=deployment.home("right") / "node.toml")
    assert "the key of node 'left' claimed the name 'right'" in refusal(deployment, posing)
    with monkeypatch.context() as patch:
        patch.setattr("zerorate_client.home.RELEASE", "0.0.1")
        assert "the node runs zerorate 0.0.1, and the center 0." in refusal(
            deployment, deployment.home("left")
        )
    with pytest.raises(
        NodeError, match="Node 'left' failed: it is not connected, since the node runs zerorate"
    ):
        deployed.design(deployment.center, deployment.study, Settings(timeout=1), tmp_path / "run")

    twin = copy_of_left("twin")
    deployment.start("left")
    deployment.wait_until_connected("left")
    monkeypatch.setattr("zerorate_client.supernode._SECONDS_OF_A_TWIN", 0.5)
    assert "another process is connected as 'left'" in refusal(deployment, twin)
    assert run("status", deployment.home("left")).stdout == "Connected.\n"
    assert run("revoke", deployment.center, "left").returncode == 0
    assert deployment.last_words("left") == "Error: The center refused this node: its key was revoked."
    assert "not connected" in mistake("status", deployment.home("left"), status=1)
    assert status_of(deployment.center)["revoked"] == ["left"]
    assert (
        provision(deployment.study, address_of("127.0.0.1", deployment.port, None), deployment.folder, {})
        == {}
    )

    own = tmp_path / "own"
    assert run("keygen", own).returncode == 0
    assert "is not a public key" in mistake("add-node", deployment.center, "left", "--key", own / "node.key")
    assert run(
        "add-node", deployment.center, "left", "--key", own / "node.pub", "--out", tmp_path / "sent"
    ).stdout
    assert not (tmp_path / "sent" / "node.key").exists()
    shutil.copytree(tmp_path / "sent", own, dirs_exist_ok=True)
    deployment.launch("left", "node", own, "--data", deployment.study.nodes["left"].data)
    deployment.wait_until_connected("left")


def test_a_nodes_certificate_cannot_serve_as_the_centers(alone):
    for kind in ("crt", "key"):
        shutil.copy(alone.home("left") / f"node.{kind}", alone.center / f"center.{kind}")
    alone.start(CENTER)
    assert "is not this node's center" in refusal(alone, alone.home("left"))
    assert Home(alone.home("left"), {}).trust().minimum_version >= ssl.TLSVersion.TLSv1_2


def test_flowers_own_supernode_can_serve_the_center(alone, tmp_path, monkeypatch):
    """So the Fleet API, the keys and the bundle are Flower's own."""
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    from zerorate.federation.nodes import ask
    from zerorate_server.deployment.grid import CenterGrid
    from zerorate_server.rounds import RoundStrategy

    home = Home(alone.home("left"), {"default": alone.study.nodes["left"].data})
    home.save_config()
    (tmp_path / "key").write_bytes(
        home.key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    )
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    alone.start(CENTER)
    alone.launch(
        "left",
        *("--superlink", f"127.0.0.1:{alone.port}", "--port", free_ports()),
        *(
            "--root-certificates",
            home.folder / "authority.crt",
            "--auth-supernode-private-key",
            tmp_path / "key",
        ),
        *("--node-config", f'config="{home.config_path}"'),
        patch="from flwr.supernode.cli import flower_supernode; flower_supernode()",
    )
    console = deployed.open_console(alone.center, 60)
    strategy = RoundStrategy(CenterGrid(console, 60), ("left",), 90)
    assert ask(strategy, {"left": m.Align("", b"")}, m.Aligned)["left"].count == 240
    console.close()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--host 0.0.0.0 --port 9000", "--host must be the name or IP address"),
        ("--host https://hub --port 9000", "--host must be the name or IP address"),
        ("--host hub --port 65535", "must be 1 to 65535"),
        ("--host hub --port 9000 --key lift=a.pub", "did you mean 'left'?"),
    ],
)
def test_a_mistake_in_provisioning_writes_nothing(folder, tmp_path, flags, said):
    assert said in mistake("provision", folder, *flags.split(), "--out", tmp_path / "fed")
    assert not (tmp_path / "fed").exists()


def test_provisioning_needs_no_data_and_never_replaces_a_key(tmp_path):
    (tmp_path / "study.toml").write_text('[nodes."../up"]\nid = "Key"\n[nodes.b]\n')
    line = ("provision", tmp_path, "--host", "hub.example", "--out", tmp_path / "fed")
    assert run(*line, "--port", 9000).returncode == 0
    (odd,) = set((tmp_path / "fed" / "nodes").iterdir()) - {tmp_path / "fed" / "nodes" / "b"}
    site = Home(odd, {}).site
    assert (site.name, site.table.id, site.center.live_port) == ("../up", "Key", 9001)
    assert "its keys are never replaced" in mistake(*line, "--port", 9002)
