"""What a scan says of its own rig: cleaning, phase, focus and sound speed."""
