"""What the front ends need beyond the public `Workspace`. No front end reaches below this layer."""
