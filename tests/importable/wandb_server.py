"""A stand-in for the W&B server on the loopback interface, for the real client to talk to."""

import gzip
import json
import math
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.pages, self.down = {}, 0, False
        self.deleted = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stream(self, run_id, body):
        run = self.runs[run_id]
        for name, file in body.get("files", {}).items():
            if name == "wandb-history.jsonl":
                run["history"][file["offset"] :] = map(json.loads, file["content"])
            if name == "wandb-summary.json":
                run["summary"] = json.loads(file["content"][-1])
        run |= {key: body[key] for key in ("exitcode", "preempting") if key in body}
        return {}

    def answer(self, query, variables):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)
        if not (operation and hasattr(self, operation[1])):
            print("UNKNOWN", " ".join(query.split())[:900], variables)
            return {}
        return getattr(self, operation[1])(variables)

    def Viewer(self, _):
        return {"viewer": {"id": "1", "entity": "lab", "username": "lab", "flags": "{}"}}

    GetDefaultEntity = Viewer

    def UpsertBucket(self, given):
        name = given.get("name") or given["id"]
        run = self.runs.setdefault(name, {"history": [], "summary": {}})
        run |= {key: value for key, value in given.items() if value is not None}
        project = {"id": "1", "name": run["project"], "entity": {"id": "1", "name": "lab"}}
        bucket = {"id": name, "name": name, "displayName": run["displayName"], "project": project}
        return {"upsertBucket": {"bucket": bucket | {"historyLineCount": len(run["history"])}}}

    def ServerFeaturesQuery(self, _):
        return {"serverInfo": {"features": []}}

    def OrganizationCoreWeaveOrganizationID(self, _):
        return {"entity": {"organization": None}}

    def CreateRunFiles(self, given):
        files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in given["files"]]
        return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}

    def RunResumeStatus(self, given):
        if not (run := self.runs.get(given["name"])):
            return {"model": {"id": "1", "name": given["project"], "bucket": None}}
        bucket = {
            "id": given["name"],
            "name": given["name"],
            "historyLineCount": len(run["history"]),
            "eventsLineCount": 0,
            "logLineCount": 0,
            "historyTail": json.dumps([json.dumps(row) for row in run["history"][-1:]]),
            "eventsTail": "[]",
            "summaryMetrics": json.dumps(run["summary"]),
            "config": run["config"],
            "wandbConfig": '{"t": 1}',
            "tags": [],
        }
        return {"model": {"id": "1", "name": given["project"], "bucket": bucket}}

    def Runs(self, given):
        if given["project"] != "wbm":
            return {"project": None}
        self.pages += 1
        names = list(self.runs)[:: -1 if given["order"] == "-created_at" else 1]
        start = names.index(given["cursor"]) + 1 if given.get("cursor") else 0
        end = start + given["perPage"]
        edges = [{"cursor": name, "node": self.node(name)} for name in names[start:end]]
        runs = {"edges": edges, "pageInfo": {"hasNextPage": end < len(names)}}
        return {"project": {"runCount": len(names), "runs": runs}}

    def node(self, name):
        run = self.runs[name]
        summary = json.dumps(spelled(run["summary"]))
        labels = {"name": name, "displayName": run["displayName"], "group": run.get("groupName")}
        return labels | {"summaryMetrics": summary}

    def RunHistoryKeys(self, given):
        steps = [row["_step"] for row in self.runs[given["name"]]["history"]]
        return {"project": {"run": {"historyKeys": {"lastStep": max(steps, default=-1)}}}}

    def RunParquetHistory(self, given):
        """As for a run that has not been exported yet: all of its history is live."""
        steps = [{"_step": row["_step"]} for row in self.runs[given["runName"]]["history"]]
        return {"project": {"run": {"parquetHistory": {"parquetUrls": [], "liveData": steps}}}}

    def HistoryPage(self, given):
        rows = self.runs[given["run"]]["history"]
        rows = [row for row in rows if given["minStep"] <= row["_step"] < given["maxStep"]]
        return {"project": {"run": {"history": [json.dumps(spelled(row)) for row in rows]}}}


def spelled(row):
    """NaN and infinity come back from W&B as text."""
    return {
        key: json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            content = gzip.decompress(content)
        reply = {}
        if self.server.down:
            return self.send_error(503)
        if self.path == "/graphql":
            body = json.loads(content)
            if (
                "upsertBucket" in body["query"]
                and body["variables"].get("name") in self.server.deleted
            ):
                return self.send_error(409, "run was previously created and deleted")
            reply = {"data": self.server.answer(body["query"], body.get("variables"))}
        elif self.path.endswith("/file_stream"):
            reply = self.server.stream(self.path.split("/")[-2], json.loads(content))
        else:
            print("PATH", self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass
