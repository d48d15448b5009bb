terraform import __name___note.shopping 1
