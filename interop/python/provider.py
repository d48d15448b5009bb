"""A provider on the PyPI package `tf`, with one resource: a note that is kept in a file."""

# The package has no types, and is installed only beside the peers.
# mypy: disable-error-code="import-not-found, misc"

from pathlib import Path
from typing import Any

from tf import types
from tf.iface import Provider, Resource
from tf.runner import run_provider
from tf.schema import Attribute, Schema

State = dict[str, Any]


class Note(Resource):
    def __init__(self, provider: object) -> None:
        pass

    @classmethod
    def get_name(cls) -> str:
        return "note"

    @classmethod
    def get_schema(cls) -> Schema:
        path = Attribute("path", types.String(), required=True, requires_replace=True)
        text = Attribute("text", types.String(), required=True)
        first_size = Attribute("first_size", types.Number(), computed=True)
        return Schema(attributes=[path, text, first_size])

    def create(self, context: object, planned: State) -> State:
        return planned | {"first_size": Path(planned["path"]).write_text(planned["text"])}

    def read(self, context: object, current: State) -> State | None:
        path = Path(current["path"])
        return current | {"text": path.read_text()} if path.exists() else None

    def update(self, context: object, current: State, planned: State) -> State:
        Path(planned["path"]).write_text(planned["text"])
        return planned

    def delete(self, context: object, current: State) -> None:
        Path(current["path"]).unlink()


class Notes(Provider):
    def get_model_prefix(self) -> str:
        return "notes_"

    def get_provider_schema(self, diagnostics: object) -> Schema:
        return Schema(attributes=[])

    def full_name(self) -> str:
        return "trueform.local/examples/notes"

    def validate_config(self, diagnostics: object, config: State) -> None:
        pass

    def configure_provider(self, diagnostics: object, config: State) -> None:
        pass

    def get_data_sources(self) -> list[type]:
        return []

    def get_resources(self) -> list[type]:
        return [Note]


if __name__ == "__main__":
    run_provider(Notes())
