"""The contents of files in the usual formats. An archive's members are a dict from names to text or bytes."""

import gzip
import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq


def encoded(content):
    return content.encode() if isinstance(content, str) else content


def gzipped(content):
    return gzip.compress(encoded(content), mtime=0)


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", **options) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(encoded(content))
            archive.addfile(member, io.BytesIO(encoded(content)))
    return buffer.getvalue()


def tar_gz(members):
    return gzipped(tarred(members))


def parquet(rows):
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()
