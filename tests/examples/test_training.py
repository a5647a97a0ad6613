import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from loadstone import load_dataset, load_from_disk

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, *arguments):
    return runpy.run_path(EXAMPLES / example)["main"](list(map(str, arguments)))


@pytest.fixture
def tiny_bert(bert_tokenizer, tmp_path):
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(bert_tokenizer), initializer_range=0.1, **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    bert_tokenizer.save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("mode", [[], ["--streaming"]], ids=["cached", "streaming"])
def test_the_trainer_learns_banking77(mirror, tiny_bert, tmp_path, mode):
    options = ["--model", tiny_bert, "--output", tmp_path / "out", "--steps", 400, "--learning-rate", 0.003, *mode]
    assert run("finetune_banking77.py", *options)["eval_accuracy"] > 0.3  # Guessing gets 0.013.


def test_sentence_pairs_are_labelled_truly(mirror, pretrained, bert_tokenizer, tmp_path):
    run("next_sentence.py", "--model", pretrained("google-bert/bert-base-cased"), "--output", tmp_path / "pairs")
    pairs = load_from_disk(tmp_path / "pairs")
    text = "\0".join(
        " ".join(passage.split()) for passage in load_dataset("xquad", "en")["validation"].unique("context")
    )
    follows = [" ".join(f"{row['first']} {row['second']}".split()) in text for row in pairs]
    assert follows == [label == 0 for label in pairs["next_sentence_label"]]
    assert 0.4 < sum(follows) / len(follows) < 0.6
    assert pairs[9]["input_ids"] == bert_tokenizer(pairs[9]["first"], pairs[9]["second"])["input_ids"]


def torchrun(output):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    script = [EXAMPLES / "resumable_training.py", "--output", output, "--epochs", "2"]
    command = [sys.executable, "-m", "torch.distributed.run", *address, "--nproc-per-node", "2", *script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})


def reports(job):
    return (json.loads(line) for line in job.stdout if line.startswith(b"{"))


def test_a_killed_job_resumes_with_no_row_lost_or_repeated(mirror, tmp_path):
    before, after = defaultdict(list), defaultdict(list)
    with torchrun(tmp_path) as job:
        for report in reports(job):
            before[report["rank"]].append(report)
            if report["rank"] == 0 and len(before[0]) == 50:
                children = "".join(path.read_text() for path in Path(f"/proc/{job.pid}/task").glob("*/children"))
                for process in [job.pid, *map(int, children.split())]:
                    os.kill(process, signal.SIGKILL)
    with torchrun(tmp_path) as job:
        for report in reports(job):
            after[report["rank"]].append(report)
    assert job.returncode == 0
    [accuracy] = {after[rank].pop()["accuracy"] for rank in (0, 1)}
    assert accuracy > 0.7

    # What was done after the last checkpoint is done again, and to the same effect.
    saved_at = 2 * 157 - len(after[0])
    assert saved_at >= 40
    for rank in (0, 1):
        redone = before[rank][saved_at:]
        assert after[rank][: len(redone)] == redone
    steps = [step for rank in (0, 1) for step in before[rank][:saved_at] + after[rank]]
    for epoch in (0, 1):
        assert sorted(row for step in steps if step["epoch"] == epoch for row in step["rows"]) == list(range(10003))
