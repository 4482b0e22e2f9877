"""Check a bundle's files against their targets' schemas, refusing unknown keys.

Usage: validate.py REFERENCE_FOLDER FILE...
Prints each document as a line of JSON, as a YAML 1.1 reader sees it.
"""

import json
import sys
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import yaml  # type: ignore[import-untyped]

KUBERNETES_GROUPS = {
    "v1": "core.v1",
    "apps/v1": "apps.v1",
    "batch/v1": "batch.v1",
    "networking.k8s.io/v1": "networking.v1",
}


def strict(schema: Any) -> Any:  # noqa: ANN401
    """Close every object that lists its keys. A branch of a choice lists only some."""
    if isinstance(schema, list):
        return [strict(entry) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    choices = ("allOf", "anyOf", "oneOf")
    closed = {key: value if key in choices else strict(value) for key, value in schema.items()}
    if schema.get("type") in ("object", ["object", "null"]) and "properties" in schema:
        closed.setdefault("additionalProperties", False)
    return closed


def schema_for(document: dict[str, Any], reference: Path) -> Any:  # noqa: ANN401
    def load(name: str) -> Any:  # noqa: ANN401
        text = (reference / name).read_text()
        return strict(json.loads(text) if name.endswith(".json") else yaml.safe_load(text))

    if "services" in document:
        return load("compose/compose-spec.json")
    if "ociVersion" in document:
        return load("oci/config-schema.json")
    if document["kind"] == "CiliumNetworkPolicy":
        return load("cilium/ciliumnetworkpolicy_v2.json")
    if document["kind"] == "SeccompProfile":
        versions = load("spo/seccompprofile-crd.yaml")["spec"]["versions"]
        (served,) = (v for v in versions if document["apiVersion"].endswith("/" + v["name"]))
        return served["schema"]["openAPIV3Schema"]
    name = f"io.k8s.api.{KUBERNETES_GROUPS[document['apiVersion']]}.{document['kind']}"
    definitions = load("kubernetes/_definitions.json")
    return {"$defs": definitions["$defs"], "$ref": f"#/$defs/{name}", "$id": definitions["$id"]}


def main() -> None:
    reference = Path(sys.argv[1])
    for tag in ("!override", "!reset"):
        yaml.SafeLoader.add_constructor(tag, lambda reader, node: reader.construct_sequence(node))
    siblings = {path.name: strict(json.loads(path.read_text())) for path in reference.glob("oci/*")}
    for file in sys.argv[2:]:
        for document in yaml.safe_load_all(Path(file).read_text()):
            schema = schema_for(document, reference)
            # Everything referred to is in the store, so nothing is fetched.
            store = {**siblings, schema.get("$id", ""): schema}
            handlers = dict.fromkeys(("http", "https"), lambda url: sys.exit(f"no schema {url}"))
            resolver = jsonschema.RefResolver(
                schema.get("$id", ""), schema, store, handlers=handlers
            )
            validator = jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)
            for error in validator(schema, resolver=resolver).iter_errors(document):
                sys.exit(f"{file}: {list(error.absolute_path)}: {error.message}")
            print(json.dumps(document))


if __name__ == "__main__":
    main()
