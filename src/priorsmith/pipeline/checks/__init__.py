"""Quick trials of each section, named as the section is, that refuse a faulty study early."""
