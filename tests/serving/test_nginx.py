"""The guide's own configuration, on loopback, with a certificate made here."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import segno
from playwright.sync_api import expect

from tests.campaign.helpers import add_plan, answers, describe, observed
from tests.serving.browsing import phone, press, shows
from tests.serving.helpers import eventually, running, settle

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not on PATH")]
GUIDE = Path(__file__).parents[2] / "docs/serving.md"


@contextmanager
def nginx(folder, upstream, prefix):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=test"
    subprocess.run(
        [*making.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    (site,) = re.findall(r"^```nginx\n(.*?)^```", GUIDE.read_text(encoding="utf-8"), re.M | re.S)
    for there, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/example.org": str(folder),
        "127.0.0.1:8000": upstream.removeprefix("http://"),
        "/survey/": f"{prefix}/",
    }.items():
        assert there in site
        site = site.replace(there, here)
    scratch = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; error_log error.log info; events {{}}"
        f"http {{ access_log access.log; {scratch} {site} }}"
    )
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            eventually((folder / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}{prefix}"
        finally:
            process.terminate()


@pytest.mark.parametrize("prefix", ["", "/a/survey"])
def test_a_campaign_behind_tls_leaves_no_link_in_a_log(prefix, browser, project, tmp_path):
    # Every task's image is on a host of its own, and nobody who opens a page here is asked about them.
    hosts = [f"host-{number}.images.a-rather-long-name.example" for number in range(120)]
    project.import_(observed([("ann", host, 3) for host in hosts]))
    describe(project, "items", id=hosts, poster=[f"https://{host}/a.png" for host in hosts])
    add_plan(project, [("NA", "b"), *(("bob", host) for host in hosts)])
    settle(project, '[items]\nimage = "poster"\n[joining]\nopen = true')
    with ExitStack() as serving, nginx(tmp_path, serving.enter_context(running(project)).url, prefix) as base:
        links = project.links(base)
        url = dict(links.people.rows())["NA"]
        with phone(browser, ignore_https_errors=True) as page:
            page.goto(url)
            press(page, "3 stars")
            eventually(lambda: answers(project), {("NA", "b"): 3})
            page.goto(links.organiser_url)
            assert page.locator("#join-link").inner_text() == links.join_url
            expect(page.get_by_role("img", name="QR code")).not_to_have_js_property("naturalWidth", 0)
            drawn = page.request.get(page.locator("#qr").evaluate("(image) => image.src")).text()
            assert drawn.endswith(
                segno.make_qr(links.join_url, error="m").svg_inline(scale=8, light="white")[5:]
            )
            for button in ("Close joining", "Open joining again"):
                press(page, button)
            page.get_by_label("A person's id").fill(links.organiser_url)
            press(page, "Revoke")
            page.wait_for_url(lambda now: now != links.organiser_url)
            assert page.url == project.links(base).organiser_url
            page.goto(links.join_url)
            press(page, "Join")
            shows(page, "There is no question")
            assert page.url.startswith(f"{base}/t/")
        with httpx.Client(
            trust_env=False, verify=ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        ) as http:
            assert http.get(f"{url}/next").status_code == 204
            assert http.post(f"{url}/answers", content=b" " * 70_000).status_code == 413
            serving.close()
            assert http.get(url).status_code == 502
    logs = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert logs and not re.search("[0-9a-f]{32}", logs)
