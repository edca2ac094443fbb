"""Signal processing along time: filters, analytic signals, artefacts, spectra and the noise floor."""
