"""Export and import as steps. What they write and read is tested in tests/elements."""


def test_objects_pass_through_the_standard_metas_unchanged(ocellus, clips):
    def run(steps):
        config = f"""
            version: 1
            sources: {{square: {clips / "square.avi"}}}
            pipeline: [{{detect: {{model: motion}}}}, {steps}]
            outputs: [{{json: out.jsonl}}]
        """
        assert "warning" not in ocellus("run", ocellus.write("site.yaml", config)).stderr
        return ocellus.lines("out.jsonl")

    plain = run("track")
    assert any("id" in each for line in plain for each in line["objects"])
    assert run("export, {gst: queue}, import, track, {export: {name: again}}") == plain
