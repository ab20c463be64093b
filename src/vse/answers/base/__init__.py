"""What every answer format offers, and the units that it splits an answer into."""
