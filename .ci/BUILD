exports_files(["tally.py"])
