"""The findings workspace on the deployed stack."""

import json
import unittest
import urllib.request

from emulator import ROOT, TARGET, wait_until
from model import Model
from rig import CALLED, UNCALLED, shared_rig
from runtime_api import streamed

ANSWER = "There are as many findings as the query counted."


def setUpModule():
    global rig
    rig = shared_rig()


class Workspace(unittest.TestCase):
    def post(self, path, body=None):
        status, reply = rig.call(path, {} if body is None else body)
        self.assertLess(status, 300, reply)
        return reply

    def scripted_model(self, *script):
        model = Model()
        model.script = list(script)
        self.variables = {"LLM_BACKEND": "openai", "OPENAI_HOST": model.url, "OPENAI_MODEL": "scripted"}
        self.enterContext(rig.settings("Api", "Worker", **self.variables))
        return model

    def test_a_large_report_goes_through_s3_retest_and_decision_to_audit_and_export(self):
        alerts = [{"vulnerability": {"id": id}, "artifact": {"purl": "pkg:npm/stencil@1.1.0"}} for id in (CALLED, UNCALLED)]
        file = json.dumps({"matches": alerts}).encode() + b" " * rig.get("/api/uploads")["max_direct_bytes"]
        upload = self.post("/api/uploads", {"bytes": len(file)})
        self.assertTrue(upload["url"].startswith(rig.emulator.url), upload)
        urllib.request.urlopen(
            urllib.request.Request(upload["url"], file, {"Content-Type": "text/plain"}, method="PUT")
        ).close()
        report = self.post(f"/api/findings/import?component=shop&upload={upload['id']}")["report"]["id"]

        def verdicts():
            return [item["verdict"] for item in rig.get(f"/api/findings?report_id={report}&sort=number")["items"]]

        self.post(f"/api/reports/{report}/retest")
        wait_until(lambda: all(verdicts()), "the retests")
        self.assertEqual(verdicts(), ["still_open", "not_affected"])
        self.post(f"/api/findings/{report}-1/decision", {"verdict": "fixed", "reason": "Patched in the image."})
        self.assertEqual(verdicts(), ["fixed", "not_affected"])
        audit = rig.get("/api/audit")
        self.assertEqual((audit["intact"], audit["discrepancies"], audit["reproduced"] >= 2), (True, [], True))
        (exported,) = (it for it in rig.get("/api/export")["reports"] if it["report"]["id"] == report)
        self.assertEqual(exported["findings"][0]["decision"]["reason"], "Patched in the image.")

    def test_a_pdf_gets_a_goal_and_a_session(self):
        line = (ROOT / "tests/fixtures/shop/index.js").read_text().splitlines()[0]
        claim = {"statement": "It is here.", "file": "index.js", "line": 1, "quote": line}
        model = self.scripted_model(
            {"findings": [{"title": "SQL injection in the login form"}]},
            {"goal": "Find the login query."},
            ("search_code", {"text": "stencil"}),
            {"claims": [claim], "reason": "I read it.", "answer": "still_open"},
        )
        pdf = (ROOT / "tests/fixtures/reports/pentest.pdf").read_bytes()
        report = self.post("/api/reports?component=shop", pdf)["id"]
        wait_until(lambda: rig.get(f"/api/reports/{report}")["status"] != "extracting", "the extraction")
        finding = f"/api/findings/{report}-1"
        self.assertEqual(self.post(f"{finding}/goal/draft")["goal"]["text"], "Find the login query.")
        self.post(f"{finding}/retest")
        self.assertEqual(wait_until(lambda: rig.get(finding)["verdict"], "the session"), "still_open")
        self.assertIn("CVE-2099-1001", model.asked[0])
        self.assertIn("index.js", model.asked[3])

    def test_a_slow_model_outlasts_the_request_and_loses_no_question(self):
        model = self.scripted_model({"goal": "Find the login query."}, {"answer": ANSWER})
        report = self.post("/api/reports/manual", {"findings": [{"title": "SQL injection"}]})["report"]["id"]
        finding, chat = f"/api/findings/{report}-1", f"/api/chats/{self.post('/api/chats')['id']}"
        model.may_finish.clear()
        with rig.settings("Api", AGENTYZER_SYNC_SECONDS="0"):
            self.assertEqual(rig.call(f"{finding}/goal/draft", {})[0], 202)
            wait_until(lambda: model.asked, "the draft's call")
            status, thread = rig.call(f"{chat}/messages", {"text": "How many?"})
            self.assertEqual((status, thread["pending"]["text"]), (202, "How many?"))
        model.may_finish.set()
        self.assertEqual(wait_until(lambda: rig.get(finding)["goal"], "the draft")["text"], "Find the login query.")
        self.assertEqual(wait_until(lambda: rig.get(chat)["messages"], "the answer")[1]["text"], ANSWER)

    def test_a_triage_runs_by_itself_and_outlives_its_survey(self):
        id = self.post("/triages", {"component_name": "shop"})["id"]
        wait_until(lambda: rig.get(f"/triages/{id}")["finished_at"], "the triage")
        self.assertEqual(rig.call(f"/jobs/{id}", None, "DELETE")[0], 204)
        self.assertEqual([it["verdict"] for it in rig.get(f"/triages/{id}/view")["items"]], ["Affected", "Not Affected"])
        self.assertEqual(rig.call(f"/triages/{id}", None, "DELETE")[0], 204)

    def test_a_chat_answers_whole_or_as_the_model_writes(self):
        model = self.scripted_model(("corpus_overview", {}), {"answer": ANSWER}, {"answer": ANSWER})
        chat = f"/api/chats/{self.post('/api/chats')['id']}"
        self.assertEqual(self.post(f"{chat}/messages", {"text": "How many?"})["messages"][1]["text"], ANSWER)

        event = json.loads((ROOT / "events/api.json").read_text())
        event |= {"httpMethod": "POST", "path": f"{chat}/messages/stream", "body": '{"text": "Again?"}'}
        event["multiValueHeaders"]["Authorization"] = [f"Bearer {rig.token}"]
        deployed = rig.functions.get_function_configuration(FunctionName=rig.ids["Chat"])["Environment"]["Variables"]
        model.may_finish.clear()
        with streamed(TARGET / "debug/api", rig.emulator.env | deployed | self.variables, event) as chunks:
            prelude, delimiter, first = next(chunks), next(chunks), next(chunks)
            self.assertEqual((json.loads(prelude)["statusCode"], delimiter), (200, bytes(8)))
            self.assertRegex(first, rb'^event: token\ndata: \{"text":"There are')
            model.may_finish.set()
            self.assertIn(b"event: done", b"".join(chunks))
        self.assertEqual(len(rig.get(chat)["messages"]), 4)
