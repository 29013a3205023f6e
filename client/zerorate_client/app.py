"""The Flower `ClientApp`: an adapter from Flower messages to `zerorate.federation.node.Node`."""

from pathlib import Path

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from zerorate_client import answers
from zerorate_client.config import CONFIG_KEY, NodeConfig
from zerorate_protocol.carrier import unwrap, wrap

app = ClientApp()


@app.query()
@app.train()
@app.evaluate()
def answer(message: Message, context: Context) -> Message:
    """Flower would send the text of an exception to the center, so `outgoing` lets none escape."""
    config = NodeConfig.model_validate_json(Path(str(context.node_config[CONFIG_KEY])).read_bytes())
    reply = answers.outgoing(config, lambda: answers.answer(config, unwrap(message.content)))
    return Message(wrap(reply), reply_to=message)
