"""What is read from the stored records: rows, rankings and exports."""
