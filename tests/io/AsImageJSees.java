import ij.*;
import ij.gui.Roi;
import ij.io.RoiDecoder;
import java.awt.Point;
import java.awt.image.IndexColorModel;
import java.util.*;
import java.util.zip.*;

/** Prints a TIFF's sizes, the place of pixel (1, 1, 1), the colour of 2, its pixels, and a RoiSet's. */
public class AsImageJSees {
    public static void main(String[] files) throws Exception {
        ImagePlus image = IJ.openImage(new java.io.File(files[0]).getAbsolutePath());
        int width = image.getWidth(), height = image.getHeight(), slices = image.getNSlices();
        var sizes = image.getCalibration();
        var table = (IndexColorModel) image.getLuts()[0];
        System.out.println(Arrays.toString(image.getDimensions()));
        System.out.println(List.of(sizes.getX(1), sizes.getY(1), sizes.getZ(1)));
        System.out.println(List.of(table.getRed(2), table.getGreen(2), table.getBlue(2)));

        List<Integer> pixels = new ArrayList<>();
        for (int c = 1; c <= image.getNChannels(); c++)
            for (int z = 1; z <= slices; z++)
                for (int i = 0; i < width * height; i++)
                    pixels.add(image.getStack().getProcessor(image.getStackIndex(c, z, 1)).get(i));
        System.out.println(pixels);

        int[] selected = new int[slices * height * width];
        try (ZipFile set = new ZipFile(files[1])) {
            for (ZipEntry entry : Collections.list(set.entries())) {
                Roi roi = RoiDecoder.openFromByteArray(set.getInputStream(entry).readAllBytes());
                for (Point at : roi.getContainedPoints())
                    selected[((roi.getZPosition() - 1) * height + at.y) * width + at.x] += roi.getGroup();
            }
        }
        System.out.println(Arrays.toString(selected));
    }
}
