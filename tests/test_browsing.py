"""Finding one's way in a history: commands, counts, and names for sessions and snapshots."""


def test_both_steps_of_a_tool_hold_its_command(project):
    with project.turn(steps=True):
        project.ws.step("A", tool="Bash", call="1", command="make one")
        project.ws.step("A", tool="Bash", call="2", command="make two")
        project.ws.step("A", tool="Bash", call="1", after=True)
        project.ws.step("A", tool="Bash", call="2", after=True)
    commands = [row.command for row in project.ws.timeline().records]
    assert commands == [None, "make one", "make two", "make one", "make two", None]


def test_a_command_is_cut_and_safe_to_show(project):
    command = "echo \x1b[2J \udcff\necho " + "x" * 3000
    with project.turn(steps=True):
        step = project.ws.step("A", tool="Bash", command=command)
    assert len(step.command) == 2000
    assert "Bash  echo \\x1b[2J \\udcff echo xxx" in project.out("list", "--steps")
    assert "Command     echo \\x1b[2J \\udcff\n            echo xxx" in project.out("show", step.id)


def test_a_push_says_that_commands_go_along(project):
    project.snap()
    project.git("init", "-q", "--bare", project.tmp / "remote")
    assert "prompts and shell commands" in project.out("push", project.tmp / "remote")
