"""`drivecap mcp` in a process of its own, through the SDK's client."""

import base64
import io
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from PIL import Image

import drivecap
from drivecap import mcp_server
from drivecap.errors import InputError
from tests import running
from tests.logs import write_monday
from tests.videos import see_colors, write_road

pytestmark = pytest.mark.slow

COMMAND = ["-m", "drivecap", "mcp", "--library"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    write_monday(folder / "logs/monday")
    (write_monday(folder / "logs/blind", speed_mps=12) / "tracks.csv").unlink()
    write_road(folder / "logs/road.mp4", red=(2, 6))
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        result = running.drivecap("index", folder / "logs", "--library", folder / "library")
    assert result.exit_code == 0, result.output
    return folder / "library"


@pytest.fixture(scope="module")
def assistant(root):
    command = StdioServerParameters(command=sys.executable, args=[*COMMAND, str(root)], env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:

        def call(name, **arguments):
            return portal.call(client.call_tool, name, arguments)

        def read(name, **arguments):
            result = call(name, **arguments)
            assert not result.is_error, result.content
            return json.loads(result.content[0].text)

        yield SimpleNamespace(call=call, read=read, tools=portal.call(client.list_tools).tools)


def test_every_tool_is_described_and_read_only(assistant):
    assert len(assistant.tools) == 6
    assert all(tool.description and tool.annotations.read_only_hint for tool in assistant.tools)


def test_words_forms_filters_and_sorting_find_the_cut_in(assistant):
    found = assistant.read("search", query="a car cuts in from the left")
    (moment,) = found["moments"]
    assert (found["total"], moment["source"], moment["events"][0]["kind"]) == (1, "monday", "cut_in")
    assert found["reading"] and "blind" in " ".join(found["caveats"]) and "path" not in moment
    assert assistant.read("search", query=found["query"]) == found
    assert assistant.read("search", query="cut-in", filters={"side": "right"})["total"] == 0
    riskiest = assistant.read("search", sort="risk", filters={"sources": ["mon*"]})["moments"]
    assert "cut_in" in [event["kind"] for each in riskiest for event in each["events"]]


def test_the_typed_form_can_be_discovered(assistant):
    form = assistant.read("query_form")
    assert "find" in form["schema"]["properties"] and "truck" in form["things"] and "cut_in" in form["kinds"]


def test_sources_come_with_their_events_and_what_is_unknown(assistant):
    sources = assistant.read("list_sources")["sources"]
    assert sorted(each["source"] for each in sources) == ["blind", "monday", "road.mp4"]
    assert assistant.read("list_sources", offset=2) == {"total": 3, "sources": sources[2:]}
    monday, blind = (assistant.read("source_events", source=name) for name in ("monday", "blind"))
    assert "cut_in" in [each["kind"] for each in monday["events"]] and "cut_in" not in monday["unknown_kinds"]
    assert assistant.read("source_events", source="monday", offset=1)["events"] == monday["events"][1:]
    assert blind["events"] == [] and blind["unknown_kinds"]["cut_in"]


def test_statistics_are_those_of_the_command(assistant, root):
    printed = json.loads(running.drivecap("stats", "--source", "monday", "--json", "--library", root).stdout)
    library = drivecap.open_library(root)
    assert library.statistics(sources="monday").model_dump(mode="json") == printed
    figures = assistant.read("statistics", sources=["monday"])
    assert (figures["sources"], figures["km"]) == (1, pytest.approx(printed["km"], abs=1e-4))
    for wrong in ({"kinds": "cut_in"}, {"by": "day"}):
        with pytest.raises(InputError, match="not by"):
            library.statistics(**wrong)


def test_frames_show_their_times_and_say_if_they_are_drawn(assistant):
    label, during, _, after = assistant.call("frames", source="road.mp4", times_s=[4, 9]).content
    reds = [
        Image.open(io.BytesIO(base64.b64decode(each.data))).getchannel("R").getextrema()[1]
        for each in (during, after)
    ]
    assert reds[0] > 200 > reds[1] and during.mime_type == "image/jpeg"
    assert json.loads(label.text)["drawn"] is False
    assert assistant.read("frames", source="monday", times_s=[5])["drawn"] is True


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("search", {"kind": "cut_in"}, "no argument 'kind'"),
        ("search", {"k": 51}, "50"),
        ("search", {"filters": {"from_s": 5, "to_s": 1}}, "runs backwards"),
        ("search", {"query": {"find": {"type": "is", "any_of": ["dragon"]}}}, "dragon"),
        ("source_events", {"source": "tuesday"}, "no source named 'tuesday'"),
        ("statistics", {"sources": ["tuesday"]}, "no source named 'tuesday'"),
        ("frames", {"source": "road.mp4", "times_s": [99]}, "no time 99 s"),
        ("frames", {"source": "road.mp4", "times_s": [1] * 7}, "at most 6"),
        ("frames", {"source": "road.mp4", "times_s": [1], "camera": "roof"}, "no camera roof"),
    ],
)
def test_bad_input_is_a_tool_error_that_names_the_cause(assistant, tool, arguments, said):
    result = assistant.call(tool, **arguments)
    assert result.is_error and said in result.content[0].text


def test_a_long_answer_is_cut_and_says_how_much_is_left():
    logs = pd.DataFrame({"log_id": ["x" * 500] * 1000, "format": "video", "duration_s": 1.0, "origin": "own"})
    server = mcp_server.create_server(SimpleNamespace(logs=lambda: logs))
    with start_blocking_portal() as portal:
        text = portal.call(server.call_tool, "list_sources", {}).content[0].text
    *shown, rest = json.loads(text)["sources"]
    assert len(text) <= mcp_server.MOST_CHARACTERS and rest.startswith(f"{1000 - len(shown)} more")
    assert not [each for each in server.middleware if "otel" in type(each).__module__]


def test_only_the_protocol_reaches_standard_output(root):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "cut-in"}}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, *COMMAND, root], text=True, **pipes) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
            if "id" in message:
                reply = json.loads(process.stdout.readline())
                assert reply["id"] == message["id"] and not reply["result"].get("isError")
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


def test_a_missing_library_is_refused_at_the_start(tmp_path):
    result = running.drivecap("mcp", "--library", tmp_path / "typo")
    assert (result.exit_code, result.stdout) == (1, "") and "There is no library at" in result.stderr
