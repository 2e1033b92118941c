"""Instruments' formats, written here by their libraries or, for LIF, byte by byte."""

import json
import struct

import h5py
import mrcfile
import nibabel
import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, generate_uid
from pylibCZIrw import czi

VOLUME = np.random.default_rng(0).integers(0, 4000, (5, 12, 20), np.int16)


def write_mrc(path):
    with mrcfile.new(path, VOLUME, compression="gzip" if path.suffix == ".gz" else None) as file:
        file.voxel_size = 10, 20, 40
        file.nstart = -2, 0, 3


def write_nifti(path, affine=None):
    affine = np.diag([-1, 2, 4, 1]) + np.eye(4, k=3) * 30 if affine is None else affine
    file = nibabel.Nifti1Image(VOLUME.T, affine)
    file.header.set_xyzt_units("mm")
    nibabel.save(file, path)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        pixels = np.stack([VOLUME.T, -VOLUME.T], axis=-1)
        dataset = file.create_dataset("volume/data", data=pixels, chunks=True, compression="gzip")
        tags = [{"key": key, "typeFlags": 2, "resolution": 0, "description": ""} for key in "xyzc"]
        dataset.attrs["axistags"] = json.dumps({"axes": tags})
        file["plain"] = VOLUME
        file["plain"].attrs["element_size_um"] = 2, 0.5, 0.25
        file["names"] = ["not", "pixels"]


def write_slice(path, plane, depth, series="1.2.3", **more):
    file = pydicom.Dataset()
    file.set_pixel_data(plane, "MONOCHROME2", 16)
    file.SOPClassUID, file.SOPInstanceUID = CTImageStorage, generate_uid()
    file.SeriesInstanceUID, file.PixelSpacing = series, [0.5, 0.25]
    file.ImagePositionPatient, file.ImageOrientationPatient = [-10, 20, depth], [1, 0, 0, 0, 1, 0]
    file.update(more)
    file.save_as(path, enforce_file_format=True)


def write_dicom(path):
    write_slice(path, VOLUME[0], 0)


def write_czi(path, colours=1, compression=None):
    """Two scenes, each a mosaic of two tiles that overlap."""
    random = np.random.default_rng(0)
    with czi.create_czi(str(path), compression_options=compression) as file:
        for scene, depth, tile in np.ndindex(2, 3, 2):
            pixels = random.integers(0, 2**16, (12, 20, colours), np.uint16)
            file.write(pixels, (100 * scene + 15 * tile - 9, 4 * tile), {"Z": depth}, scene=scene)
        file.write_metadata(scale_x=1e-7, scale_y=2e-7, scale_z=5e-7)


def write_lif(path):
    """A calibrated volume with two channels, and a scan of five tiles."""

    def element(name, pixels, dimensions, channels):
        described = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{pixels.shape[axis]}" '
            f'Origin="{size * 4}" Length="{size * (pixels.shape[axis] - 1)}" Unit="{unit}" '
            f'BytesInc="{pixels.strides[axis]}" BitInc="0"/>'
            for number, axis, size, unit in dimensions
        )
        dyes = "".join(
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="1" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Red" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{n * pixels.strides[-3]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>{dye}</Value></ChannelProperty></ChannelDescription>"
            for n, dye in enumerate(channels)
        )
        xml = (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{dyes}</Channels>'
            f"<Dimensions>{described}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="{name}"/></Element>'
        )
        head = struct.pack("<IIBQBI", 112, 0, 42, pixels.nbytes, 42, len(name))
        return xml, head + name.encode("utf-16-le") + pixels.tobytes()

    sized = [(1, 3, 25e-8, "m"), (2, 2, 5e-7, "m"), (3, 0, 2e-6, "m")]
    volume = element("cells", np.stack([VOLUME, VOLUME + 1], 1), sized, ["DAPI", "GFP"])
    tiles = element("scan", VOLUME, [(1, 2, 1, ""), (2, 1, 1, ""), (10, 0, 1, "")], ["DAPI"])
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Children>'
        f"{volume[0]}{tiles[0]}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 112, 2 * len(xml) + 5, 42, len(xml))
    path.write_bytes(head + xml.encode("utf-16-le") + tiles[1] + volume[1])


def ome_xml(images, own=""):
    """`images` maps each name to its pixel size and the files of its planes."""
    parts = []
    for number, (name, (size, files)) in enumerate(images.items()):
        planes = "".join(
            f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
            f'<UUID FileName="{file}">urn:uuid:{file}</UUID></TiffData>'
            for c, file in enumerate(files)
        )
        parts.append(
            f'<Image ID="Image:{number}" Name="{name}"><Pixels DimensionOrder="XYCZT" '
            f'Type="uint16" SizeX="20" SizeY="12" SizeZ="1" SizeT="1" SizeC="{len(files)}" '
            f'PhysicalSizeX="{size}" PhysicalSizeY="{size}">{planes}</Pixels></Image>'
        )
    return as_ome("".join(parts), own)


def as_ome(body, own):
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{own}">{body}</OME>'
