name: napari-divmbest
display_name: DivMBest
visibility: public
categories: [Annotation, Image Processing, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-divmbest.widget
      title: Diverse Segmentation
      python_name: napari_divmbest.gui.widget:DiverseSegmentation
    - id: napari-divmbest.micrograph
      title: Open a micrograph with scribbles
      python_name: napari_divmbest.gui.contributions:micrograph
    - id: napari-divmbest.photo
      title: Open a photo with scribbles
      python_name: napari_divmbest.gui.contributions:photo
    - id: napari-divmbest.nuclei
      title: Open nuclei to count, with scribbles
      python_name: napari_divmbest.gui.contributions:nuclei
    - id: napari-divmbest.read_project
      title: Open a DivMBest project
      python_name: napari_divmbest.gui.contributions:project_reader
    - id: napari-divmbest.read_image
      title: Open an instrument's file
      python_name: napari_divmbest.gui.contributions:image_reader
    - id: napari-divmbest.read_drawing
      title: Take ImageJ's or QuPath's shapes as strokes
      python_name: napari_divmbest.gui.contributions:drawing_reader
  widgets:
    - command: napari-divmbest.widget
      display_name: Diverse Segmentation
  sample_data:
    - command: napari-divmbest.micrograph
      key: micrograph
      display_name: Micrograph with scribbles
    - command: napari-divmbest.photo
      key: photo
      display_name: Photo with scribbles
    - command: napari-divmbest.nuclei
      key: nuclei
      display_name: Nuclei to count, with scribbles
  readers:
    - command: napari-divmbest.read_project
      filename_patterns: ["*.divmbest"]
      accepts_directories: false
    # TIFFs and photos are left to napari, which would ask at each drop which reader to use.
    - command: napari-divmbest.read_image
      filename_patterns:
        ["*.czi", "*.nd2", "*.lif", "*.mrc", "*.map", "*.rec", "*.mrcs", "*.st", "*.ali",
         "*.mrc.gz", "*.map.gz", "*.nii", "*.nii.gz", "*.dcm", "*.dicom", "*.ima", "*.h5",
         "*.hdf5", "*.hdf", "*.zarr"]
      accepts_directories: true
    - command: napari-divmbest.read_drawing
      filename_patterns: ["*.roi", "*.geojson"]
      accepts_directories: false
  menus:
    napari/layers/segment:
      - command: napari-divmbest.widget
