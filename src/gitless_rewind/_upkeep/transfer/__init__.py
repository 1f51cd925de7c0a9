"""Moving a history between folders and machines: adopt and push."""
