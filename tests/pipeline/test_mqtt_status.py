"""The retained status, by which an MQTT broker's subscribers know whether a process is there."""

import json
import socket

from brokers import Mosquitto, eventually, serving
from commands import output_of
from sites import Site
from test_output_failures import live

DEFAULT = f"ocellus-status/{socket.gethostname()}/site"


def site_file(port, *outputs):
    common = {"address": f"127.0.0.1:{port}", "add-empty-results": True}
    sources = {name: live(5) for name in "ab"}
    return json.dumps(
        {"sources": sources, "pipeline": [], "outputs": [{"mqtt": common | o} for o in outputs]}
    )


def test_the_status_follows_a_start_a_stop_and_a_kill(ocellus):
    with Mosquitto(ocellus.folder) as broker:
        text = site_file(broker.port, {}, {"topic": "other"})
        with Site.running(ocellus, text) as site:
            site.wait_until(lambda: broker.retained() == {DEFAULT: "online"})
            # The will of an earlier connection may come late.
            output_of(*broker.client("mosquitto_pub"), "-r", "-t", DEFAULT, "-m", "offline")
            site.wait_until(lambda: broker.retained() == {DEFAULT: "online"})
            site.stop()
        assert broker.retained() == {DEFAULT: "offline"}
        with Site.running(ocellus, text) as site:
            site.wait_until(lambda: broker.retained() == {DEFAULT: "online"})
        eventually(lambda: broker.retained() == {DEFAULT: "offline"})


def test_each_shard_has_its_own_status_for_all_its_outputs(ocellus):
    with Mosquitto(ocellus.folder) as broker:
        text = site_file(broker.port, {}, {"topic": "other", "status-topic": "shop"})
        with Site.running(ocellus, text, "--shard", "0/2") as first:
            first.wait_until(broker.retained)
            with Site.running(ocellus, text, "--shard", "1/2") as second:
                second.wait_until(lambda: broker.retained() == {"shop/0": "online", "shop/1": "online"})
            first.wait_until(lambda: broker.retained() == {"shop/0": "online", "shop/1": "offline"})


def test_a_broker_that_forbids_the_status_still_gets_the_results(ocellus):
    rules = ocellus.folder / "acl"
    rules.write_text("topic write ocellus/#\n")
    with Mosquitto(ocellus.folder, f"allow_anonymous true\nacl_file {rules}") as broker:
        with Site.running(ocellus, site_file(broker.port, {})) as site:
            site.wait_for_log("does not take the status")
            site.wait_until(broker.received)
            site.stop()
        assert broker.retained() == {}


def test_a_broker_that_refuses_a_retained_will_is_tried_without_one(ocellus):
    wills = []

    def serve(connection):
        packet = connection.recv(4096)
        # MQTT 5, section 3.1.2.5: bit 2 of the flags after the protocol's version is the will flag.
        wills.append(bool(packet[packet.index(b"MQTT") + 5] & 4))
        retain_not_supported = 0x9A
        connection.sendall(bytes([0x20, 3, 0, retain_not_supported if wills[-1] else 0, 0]))
        while connection.recv(4096):
            pass

    with serving(serve) as port, Site.running(ocellus, site_file(port, {})) as site:
        site.wait_until(lambda: len(wills) >= 2)
    assert wills[:2] == [True, False]
