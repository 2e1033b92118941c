name: napari-divmbest
display_name: DivMBest
