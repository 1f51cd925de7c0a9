"""What spans several workspaces: a repository with its worktrees, and a turn that worked in more than one."""
