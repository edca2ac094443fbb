"""Methods that form an image in one pass: back-projection, beamforming, k-space and time reversal."""
