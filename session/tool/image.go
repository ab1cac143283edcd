package tool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode
)

// An image that a provider refuses would fail every later request of the
// session, so each is decoded first, and shrunk to what all of them take.
const (
	maxImageSide   = 2000
	maxImageBytes  = 3 << 20 // under 5 MB in base64
	maxImagePixels = 64 << 20
)

// decoding lets one image at a time be held as pixels.
var decoding sync.Mutex

// imageType returns the media type of a picture that providers take, or "".
func imageType(head []byte) string {
	if len(head) == 0 || bytes.IndexByte([]byte("\x89\xffGR"), head[0]) < 0 {
		return ""
	}
	switch mediaType := http.DetectContentType(head); mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return mediaType
	}
	return ""
}

func readImage(r io.Reader, name string) (Result, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return Result{}, err
	}
	shown, size, err := FitImage(data)
	if err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("Image %s, %s", name, size), Images: []Image{shown}}, nil
}

// FitImage returns a picture in a form that every provider takes, and words its size.
func FitImage(data []byte) (shown Image, size string, err error) {
	if imageType(data) == "" {
		return shown, "", errors.New("an image must be PNG, JPEG, GIF or WebP")
	}
	if imageType(data) == "image/png" {
		data = withoutDamagedExtras(data)
	}
	config, _, _ := image.DecodeConfig(bytes.NewReader(data)) // Decode gives the same error
	if len(data) > maxFileBytes || config.Width*config.Height > maxImagePixels {
		return shown, "", errors.New("the image is over 32 MiB or 64 megapixels; shrink it first")
	}
	decoding.Lock()
	defer decoding.Unlock()
	pixels, format, err := image.Decode(bytes.NewReader(data))
	if err != nil || pixels.Bounds().Empty() {
		return shown, "", errors.New("the image is damaged or of an unusual kind; convert it to PNG")
	}
	shown, size = Image{MediaType: "image/" + format, Data: data}, fmt.Sprintf("%dx%d", config.Width, config.Height)
	// A GIF may be animated, which not every provider takes.
	if max(config.Width, config.Height) > maxImageSide || len(data) > maxImageBytes || format == "gif" {
		small := shrink(pixels)
		if shown, err = encodeImage(small, format == "jpeg"); small.Rect.Dx() != config.Width || small.Rect.Dy() != config.Height {
			size += fmt.Sprintf(", shown at %dx%d", small.Rect.Dx(), small.Rect.Dy())
		}
	}
	return shown, size, err
}

// withoutDamagedExtras drops a PNG's optional chunks whose checksum is wrong, such as a
// colour profile. Viewers pass over them, so such files are about, and Go's decoder does not.
func withoutDamagedExtras(data []byte) []byte {
	const signature, frame = 8, 12 // a chunk's frame is its length, type and checksum
	kept, rest := slices.Clone(data[:signature]), data[signature:]
	for len(rest) >= frame && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-frame) {
		end := frame + int(binary.BigEndian.Uint32(rest))
		if optional := rest[4] >= 'a'; !optional || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(kept, rest...)
}

func shrink(from image.Image) *image.RGBA {
	size := from.Bounds().Size()
	if side := max(size.X, size.Y); side > maxImageSide {
		size = size.Mul(maxImageSide).Div(side)
	}
	to := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
	draw.Draw(to, to.Rect, image.White, image.Point{}, draw.Src) // JPEG has no transparency
	draw.ApproxBiLinear.Scale(to, to.Rect, from, from.Bounds(), draw.Over, nil)
	return to
}

func encodeImage(pixels image.Image, photograph bool) (Image, error) {
	var out bytes.Buffer
	if !photograph {
		if err := png.Encode(&out, pixels); err != nil || out.Len() <= maxImageBytes {
			return Image{"image/png", out.Bytes()}, err
		}
	}
	for quality := 85; ; quality /= 2 {
		out.Reset()
		if err := jpeg.Encode(&out, pixels, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= maxImageBytes || quality < 10 {
			return Image{"image/jpeg", out.Bytes()}, err
		}
	}
}
