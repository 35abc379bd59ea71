"""A store on S3. Credentials, region and endpoint come from the usual AWS chain."""

import base64
import hashlib
import os
import random
import time
import uuid
from collections.abc import Callable
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError, IncompleteReadError
from botocore.parsers import ResponseParserError

from rankloop_core.disk import writing_to
from rankloop_core.errors import RefusedError
from rankloop_core.store import layout
from rankloop_core.store.interface import Entry, Stored, missing
from rankloop_core.store.s3_errors import FAILURES, explained

T = TypeVar("T")

_PATIENCE_SECONDS = 30
_CUT_OFF_TRIES = 3

_CLIENT_CONFIG = Config(
    connect_timeout=10,
    read_timeout=60,
    retries={"mode": "standard"},
    # Stores other than Amazon's often refuse the checksums that boto3 adds by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


def endpoint_and_region() -> tuple[str | None, str]:
    """Where stores look for S3, for libraries with a client of their own. None is Amazon's."""
    found = _client().meta
    endpoint = None if found.endpoint_url.endswith(".amazonaws.com") else found.endpoint_url
    return endpoint, found.region_name.replace("aws-global", "us-east-1")


def _client() -> Any:
    # boto3 reads only AWS_DEFAULT_REGION. The hosts' SDK and AWS's own CLI prefer this one.
    region = os.environ.get("AWS_REGION") or None
    return boto3.Session(region_name=region).client("s3", config=_CLIENT_CONFIG)


class S3Store:
    """See `Store` for what each method does."""

    def __init__(self, location: str) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._probed = False
        self._client = self._request("", lambda _: _client())

    def address(self, key: str = "") -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def read(self, key: str) -> Stored | None:
        def download(target: dict[str, str]) -> Stored | None:
            tag = self._get(target, content := BytesIO())
            return None if tag is None else Stored(content.getvalue(), tag)

        return self._request(key, download)

    def fetch(self, key: str, scratch: Path) -> Path:
        path = scratch / uuid.uuid4().hex

        def download(target: dict[str, str]) -> str | None:
            with writing_to(scratch), path.open("wb") as file:
                return self._get(target, file)

        if self._request(key, download) is None:
            raise missing(self.address(key))
        return path

    def create(self, key: str, content: bytes | Path) -> bool:
        self._require_conditional_writes()
        return self._put(key, content, IfNoneMatch="*")

    def swap(self, key: str, data: bytes, tag: str) -> bool:
        self._require_conditional_writes()
        return self._put(key, data, IfMatch=tag)

    def entries(self, prefix: str, limit: int | None = None) -> list[Entry]:
        pages = self._request(prefix, lambda target: self._list(target, limit))
        return self._objects(pages)

    def children(self, prefix: str) -> tuple[list[str], list[Entry]]:
        pages = self._request(prefix, lambda target: self._list(target, Delimiter="/"))
        folders = (item["Prefix"] for page in pages for item in page.get("CommonPrefixes", ()))
        return sorted(folder.split("/")[-2] for folder in folders), self._objects(pages)

    def delete(self, key: str) -> None:
        self._delete(key)

    def purge(self, prefix: str) -> int:
        """Delete markers stay: they hold nothing, and removing one could bring an object back."""
        versions = self._request(prefix, self._older_versions)
        for version in versions:
            self._delete(version["Key"].removeprefix(self._prefix), VersionId=version["VersionId"])
        return len(versions)

    def _delete(self, key: str, **version: str) -> None:
        self._request(key, lambda target: self._client.delete_object(**target, **version))

    def _get(self, target: dict[str, str], into: BinaryIO) -> str | None:
        """The object's ETag, or None if there is no such object.

        It takes one GET, so that an object replaced meanwhile cannot arrive as a mix of two.
        """
        try:
            reply = self._client.get_object(**target)
        except self._client.exceptions.NoSuchKey:
            return None
        into.writelines(reply["Body"].iter_chunks(1 << 20))
        # botocore checks the length that a reply states. Through a proxy it may state none.
        if "ContentLength" not in reply:
            size = self._client.head_object(**target)["ContentLength"]
            if into.tell() != size:
                raise IncompleteReadError(actual_bytes=into.tell(), expected_bytes=size)
        return str(reply["ETag"])

    def _list(
        self, target: dict[str, str], limit: int | None = None, **options: str
    ) -> list[dict[str, Any]]:
        found = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket,
            Prefix=target["Key"],
            PaginationConfig={"MaxItems": limit},
            **options,
        )
        pages = list(found)
        # botocore takes an empty reply for an empty list.
        if pages[-1].get("IsTruncated", True) and not found.resume_token:
            raise ResponseParserError
        return pages

    def _older_versions(self, target: dict[str, str]) -> list[dict[str, Any]]:
        paginator = self._client.get_paginator("list_object_versions")
        try:
            pages = list(paginator.paginate(Bucket=self._bucket, Prefix=target["Key"]))
        except ClientError as error:
            if error.response["Error"].get("Code") == "NotImplemented":  # it keeps no versions
                return []
            raise
        return [item for page in pages for item in page.get("Versions", ()) if not item["IsLatest"]]

    def _objects(self, pages: list[dict[str, Any]]) -> list[Entry]:
        found = [
            Entry(key, item["Size"], item["LastModified"], item["ETag"])
            for page in pages
            for item in page.get("Contents", ())
            if not (key := item["Key"].removeprefix(self._prefix)).endswith("/") and key
        ]
        return sorted(found, key=lambda entry: entry.key)

    def _put(self, key: str, content: bytes | Path, **condition: str) -> bool:
        def put(target: dict[str, str]) -> bool:
            with content.open("rb") if isinstance(content, Path) else BytesIO(content) as body:
                # Object Lock needs a checksum, and this is the one that every store takes.
                md5 = hashlib.file_digest(body, lambda: hashlib.md5(usedforsecurity=False))
                checksum = base64.b64encode(md5.digest()).decode()
                body.seek(0)
                try:
                    self._client.put_object(Body=body, ContentMD5=checksum, **target, **condition)
                except ClientError as error:
                    if error.response["Error"].get("Code") in ("PreconditionFailed", "NoSuchKey"):
                        return False
                    raise
            return True

        return self._request(key, put)

    def _require_conditional_writes(self) -> None:
        """Try two writes that must fail. A store that takes either would lose pointer moves."""
        if self._probed:
            return
        self._put(layout.S3_PROBE(), b"probe", IfNoneMatch="*")
        for condition in ({"IfNoneMatch": "*"}, {"IfMatch": f'"{"0" * 32}"'}):
            if self._put(layout.S3_PROBE(), b"probe", **condition):
                raise RefusedError(
                    f"{self.address()} ignores conditional writes (If-None-Match, If-Match), so "
                    "two pushes could overwrite each other. Use a store that honours them.",
                    code="no_conditional_writes",
                )
        self._probed = True

    def _request(self, key: str, send: Callable[[dict[str, str]], T]) -> T:
        """Sends again, with exponential backoff, while S3 is busy or its reply is cut off.

        botocore's own retries last a second or two, and do not cover a reply's body. More of them
        would also make a wrong endpoint take minutes to fail.
        """
        deadline, attempts = time.monotonic() + _PATIENCE_SECONDS, count(1)
        while True:
            try:
                return send({"Bucket": self._bucket, "Key": self._prefix + key})
            except FAILURES as failure:
                error, attempt = explained(failure, self.address(key)), next(attempts)
                busy = error.code == "busy" and time.monotonic() < deadline
                if not (busy or (error.code == "cut_off" and attempt < _CUT_OFF_TRIES)):
                    raise error from None
            time.sleep(random.uniform(0.5, 1) * min(0.05 * 2**attempt, 4))
