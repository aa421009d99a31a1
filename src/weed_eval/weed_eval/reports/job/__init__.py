"""One job of a field log, as the files that a farm keeps."""
