#include "elements/overlay/painter.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Every colour is light enough to be a background for dark text, and adjacent entries differ in hue.
constexpr auto palette = std::to_array<Color>({{64, 224, 255},
                                               {255, 196, 48},
                                               {128, 240, 96},
                                               {255, 128, 192},
                                               {176, 160, 255},
                                               {255, 140, 84},
                                               {72, 232, 188},
                                               {240, 240, 104},
                                               {120, 180, 255},
                                               {255, 120, 120},
                                               {224, 144, 255}});
constexpr Color near_black{16, 18, 24};
constexpr Color white{255, 255, 255};
constexpr Color translucent_black = near_black.with_opacity(190);
constexpr std::uint8_t mask_opacity = 110;
constexpr float min_keypoint_confidence = 0.3F;

Color nth_color(std::int64_t index) { return palette.at(static_cast<std::size_t>(index) % palette.size()); }

/// A tracked object is coloured by its track id, and an untracked one by its class.
Color color_of(const Object& object) {
  return nth_color(object.track_id != 0 ? object.track_id
                                        : object.label_id + (object.parent_id != 0 ? 1 : 0));
}

std::string percent(float confidence) { return message("{:.0f}%", confidence * 100); }

/// Matches "Background" and "background", and class 0 of a model with no labels.
bool is_background(const Labels& classes, std::size_t id) {
  return classes[id] == "0" || classes[id].find("ackground") != std::string::npos;
}

/// One line of text. Its words are rendered separately, so that a label stays cached when its confidence
/// changes.
struct Caption {
  std::vector<std::string> words;
  Color background = translucent_black;
  Color text = white;
};

std::vector<Caption> captions_of(const Description& description) {
  std::vector<Caption> captions;
  for (const Attribute& attribute : description.attributes) {
    if (attribute.label.empty()) continue;
    Caption caption{{attribute.label}};
    if (attribute.value) caption.words.insert(caption.words.begin(), attribute.name);
    if (attribute.confidence) caption.words.push_back(percent(*attribute.confidence));
    captions.push_back(std::move(caption));
  }
  if (description.mask && description.mask.classes) {
    const Labels& classes = *description.mask.classes;
    std::array<bool, 256> present{};
    for (const std::uint8_t cell : *description.mask.cells) present[cell] = true;
    for (std::size_t id = 0; id < std::min(classes.size(), present.size()); ++id) {
      if (!present[id] || is_background(classes, id)) continue;
      captions.push_back({{classes[id]}, nth_color(static_cast<std::int64_t>(id)), near_black});
    }
  }
  return captions;
}

/// The three strokes of an arrow from the middle of a line's segment towards its "in" side.
std::array<std::array<Point, 2>, 3> inward_arrow(const std::array<Point, 2>& segment, float size) {
  const auto [from, to] = segment;
  const float scale = size / std::hypot(to.x - from.x, to.y - from.y);
  const Point step{(to.x - from.x) * scale, (to.y - from.y) * scale};
  const auto at = [&, middle = Box{from.x, from.y, to.x, to.y}.center()](float along, float inward) {
    return Point{middle.x + along * step.x - inward * step.y, middle.y + along * step.y + inward * step.x};
  };
  const Point tip = at(0, 1.6F);
  return {{{at(0, 0), tip}, {at(-0.5F, 1), tip}, {at(0.5F, 1), tip}}};
}

class Painter {
 public:
  Painter(Canvas& canvas, const Box& clip, TextRenderer* text_renderer)
      : canvas_(canvas),
        clip_(clip),
        text_renderer_(text_renderer),
        stroke_(std::max(2, std::min(canvas.width(), canvas.height()) / 720 * 2)),
        text_size_(std::max(10, std::min(canvas.width(), canvas.height()) / 50)) {}

  /// Draws layer by layer, so that no object's mask hides another's box.
  void draw_shapes(const FrameResults& results) {
    draw_mask(results.description.mask, palette[0]);
    for (const Object& object : results.objects) draw_mask(object.description.mask, color_of(object));
    for (const Zone& zone : results.zones) draw_outline(zone);
    for (const Object& object : results.objects) draw_outline(object);
    draw_keypoints(results.description, palette[0]);
    for (const Object& object : results.objects) draw_keypoints(object.description, color_of(object));
  }

  /// `hidden` has the region ids of redacted objects. The title of the most confident object ends up on top.
  /// A child's title reveals as much as an attribute: it may be one character of a number plate.
  std::vector<WrittenText> draw_texts(const FrameResults& results, const std::set<int>& hidden,
                                      bool hides_frame) {
    std::vector<WrittenText> written;
    const auto note_since = [&](std::size_t first, const Object& object) {
      for (const Box& box : caption_boxes_ | std::views::drop(first))
        written.push_back({object.region_id, box});
    };
    for (const Object& object : std::views::reverse(results.objects)) {
      const std::size_t first = caption_boxes_.size();
      if (object.parent_id == 0 || !hidden.contains(object.parent_id)) draw_title(object);
      if (object.parent_id != 0) note_since(first, object);
    }
    const Description nothing;
    for (const Object& object : results.objects) {
      const std::size_t first = caption_boxes_.size();
      draw_attributes(object, hidden.contains(object.region_id) ? nothing : object.description);
      if (!object.description.attributes.empty()) note_since(first, object);
    }
    for (const Zone& zone : results.zones) draw_counts(zone);

    const Description& description = hides_frame ? nothing : results.description;
    std::vector<Caption> captions = captions_of(description);
    for (const Event& event : results.events)
      captions.push_back({{event.type, event.label}, palette[1], near_black});
    const int margin = even(text_size_);
    draw_embeddings(description, margin, draw_captions(captions, margin, margin));
    return written;
  }

 private:
  /// Rounds down to an even pixel, so that edges stay sharp in formats with subsampled chroma.
  static int even(int position) { return position & ~1; }

  PixelRect on_screen(const Object& object) const {
    const PixelRect rect = intersection(object.bounds(), clip_).rounded();
    const int left = even(rect.x);
    const int top = even(rect.y);
    const int right = std::min(even(rect.x + rect.width + 1), canvas_.width());
    const int bottom = std::min(even(rect.y + rect.height + 1), canvas_.height());
    return rect.width > 0 && rect.height > 0 ? PixelRect{left, top, right - left, bottom - top} : PixelRect{};
  }

  void draw_mask(const Mask& mask, Color color) {
    if (!mask) return;
    std::array<Color, 256> colors{};
    colors.fill(color.with_opacity(0));
    if (!mask.classes) colors[1].opacity = mask_opacity;
    for (std::size_t id = 0; mask.classes && id < std::min(mask.classes->size(), colors.size()); ++id) {
      if (is_background(*mask.classes, id)) continue;
      colors[id] = nth_color(static_cast<std::int64_t>(id)).with_opacity(mask_opacity);
    }
    canvas_.tint(mask, colors);
  }

  void draw_outline(const Object& object) {
    const Color color = color_of(object);
    if (object.rotation != 0) {
      const auto corners = object.corners();
      for (std::size_t i = 0; i < corners.size(); ++i) {
        canvas_.line(corners[i], corners[(i + 1) % corners.size()], static_cast<float>(stroke_), color);
      }
      return;
    }
    const auto [x, y, width, height] = on_screen(object);
    const int stroke = std::min({stroke_, width, height});
    canvas_.fill({x, y, width, stroke}, color);
    canvas_.fill({x, y + height - stroke, width, stroke}, color);
    canvas_.fill({x, y, stroke, height}, color);
    canvas_.fill({x + width - stroke, y, stroke, height}, color);
  }

  void draw_outline(const Zone& zone) {
    const auto stroke = static_cast<float>(stroke_);
    std::vector<std::array<Point, 2>> strokes;
    for (std::size_t i = 1; i < zone.points.size(); ++i)
      strokes.push_back({zone.points[i - 1], zone.points[i]});
    if (strokes.empty()) return;
    if (zone.kind == Zone::Kind::area) {
      strokes.push_back({zone.points.back(), zone.points.front()});
    } else {
      std::ranges::copy(inward_arrow(strokes[strokes.size() / 2], static_cast<float>(text_size_)),
                        std::back_inserter(strokes));
    }
    // A dark border keeps the outline visible on a light background.
    for (const auto& [from, to] : strokes) canvas_.line(from, to, stroke * 2, translucent_black);
    for (const auto& [from, to] : strokes) canvas_.line(from, to, stroke, white);
  }

  /// Draws the zone's name and counts at its highest corner.
  void draw_counts(const Zone& zone) {
    if (zone.points.empty()) return;
    const auto [in, out] = zone.total();
    const std::string counts = zone.kind == Zone::Kind::area ? message("{} now, {} in all", in - out, in)
                                                             : message("{} in, {} out", in, out);
    const Point top = std::ranges::min(zone.points, {}, &Point::y);
    const PixelRect corner = Box{top.x, top.y}.rounded();
    const int y = even(corner.y);
    draw_caption({{zone.name, counts}, white, near_black}, corner.x, {y - line_height(), y});
  }

  void draw_keypoints(const Description& description, Color color) {
    const std::vector<Keypoint>& points = description.keypoints;
    const auto is_visible = [&](std::size_t i) {
      return i < points.size() && points[i].confidence >= min_keypoint_confidence;
    };
    const auto stroke = static_cast<float>(stroke_);
    if (description.skeleton) {
      for (const auto& [from, to] : description.skeleton->limbs) {
        if (is_visible(from) && is_visible(to))
          canvas_.line(points[from].position, points[to].position, stroke, color);
      }
    }
    // A mesh of many landmarks needs smaller dots than a body's joints.
    const float dot = stroke * (points.size() > 32 ? 1.4F : 2.6F);
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (!is_visible(i)) continue;
      canvas_.line(points[i].position, points[i].position, dot, color);
      canvas_.line(points[i].position, points[i].position, dot / 2, white);
    }
  }

  /// The title goes above the box, or just inside it if that position is occupied or outside the frame.
  void draw_title(const Object& object) {
    const PixelRect box = on_screen(object);
    if (box.width == 0) return;
    Caption caption{{object.label}, color_of(object), near_black};
    caption.words.push_back(object.track_id != 0 ? message("#{}", object.track_id)
                                                 : percent(object.confidence));
    const Point top = std::ranges::min(object.corners(), {}, &Point::y);
    const int x = object.rotation == 0 ? box.x : std::clamp(Box{top.x}.rounded().x, box.x, box.x + box.width);
    draw_caption(caption, x, {box.y - line_height(), box.y});
  }

  /// Draws the attributes and dwell times below the box, moving them up if they would leave the frame.
  void draw_attributes(const Object& object, const Description& description) {
    const PixelRect box = on_screen(object);
    if (box.width == 0) return;
    std::vector<Caption> captions = captions_of(description);
    for (const Stay& stay : object.stays)
      captions.push_back({{stay.area, message("{:.0f} s", stay.seconds)}});
    const int lowest = even(canvas_.height() - static_cast<int>(captions.size()) * line_height());
    draw_embeddings(description, box.x,
                    draw_captions(captions, box.x, std::max(0, std::min(box.y + box.height, lowest))));
  }

  int line_height() const { return even(text_size_ * 3 / 2); }

  /// Draws the captions one below another, and returns the y coordinate below the last.
  int draw_captions(const std::vector<Caption>& captions, int x, int y) {
    const int step = line_height();
    for (const Caption& line : captions) {
      if (y >= canvas_.height()) break;
      y = draw_caption(line, x, {y, y + step, y + 2 * step, y + 3 * step}) + step;
    }
    return y;
  }

  /// Draws the caption at the first y coordinate in `rows` where it fits in the frame and overlaps no other
  /// caption, or else at the first where it fits. Returns that coordinate.
  int draw_caption(const Caption& caption, int x, const std::vector<int>& rows) {
    const int gap = text_size_ / 3;
    std::vector<std::shared_ptr<const AlphaMask>> words;
    int width = gap;
    for (const std::string& word : caption.words) {
      width += words.emplace_back(text_renderer_->render(word, text_size_))->width + gap;
    }
    x = even(std::max(0, std::min(x, canvas_.width() - width)));
    const auto caption_rect = [&](int row) { return PixelRect{x, row, even(width), line_height()}; };
    const int y = std::ranges::min(rows, {}, [&](int row) {
      const auto overlaps = [&](const Box& other) {
        return !intersection(other, Box::of(caption_rect(row))).empty();
      };
      return std::pair(row < 0 || row + line_height() > canvas_.height(),
                       std::ranges::any_of(caption_boxes_, overlaps));
    });
    caption_boxes_.push_back(Box::of(caption_rect(y)));
    canvas_.fill(caption_rect(y), caption.background);
    for (const auto& word : words) {
      canvas_.stamp(*word, x + gap, y + (line_height() - word->height) / 2, caption.text);
      x += word->width + gap;
    }
    return y;
  }

  /// Draws each embedding as a strip of colours. Similar embeddings get similar strips.
  void draw_embeddings(const Description& description, int x, int y) {
    constexpr std::size_t patches = 6;
    const int side = even(text_size_ * 2 / 3);
    for (const Attribute& attribute : description.attributes) {
      if (attribute.embedding.empty()) continue;
      std::array<std::array<float, 3>, patches> sums{};
      for (std::size_t i = 0; i < attribute.embedding.size(); ++i) {
        sums.at(i % patches).at(i / patches % 3) += attribute.embedding[i];
      }
      const auto level = [](float sum) {
        return static_cast<std::uint8_t>(std::fmax(128 + 127 * std::tanh(3 * sum), 0.0F));
      };
      const int top = std::min(y, even(canvas_.height() - side));
      caption_boxes_.push_back(Box::of({x, top, side * static_cast<int>(patches), side}));
      for (const auto& [red, green, blue] : sums) {
        canvas_.fill({x, top, side, side}, {level(red), level(green), level(blue)});
        x += side;
      }
    }
  }

  Canvas& canvas_;
  /// The part of the frame that shows the picture, without any borders.
  Box clip_;
  TextRenderer* text_renderer_;
  int stroke_;
  int text_size_;
  std::vector<Box> caption_boxes_;
};

}  // namespace

void paint_blocks(const FrameResults& results, Canvas& canvas) {
  constexpr Color translucent_green{0, 255, 120, 72};
  for (const Box& block : results.computed_blocks) canvas.fill(block.rounded(), translucent_green);
}

std::vector<WrittenText> paint(const FrameResults& results, const Geometry& geometry,
                               const Redactions& redactions, Canvas& canvas, TextRenderer* text_renderer) {
  Painter painter(canvas, geometry.clip, text_renderer);
  painter.draw_shapes(results);
  if (text_renderer == nullptr) return {};
  return painter.draw_texts(results, redactions.hidden_regions(results, geometry),
                            redactions.covers_whole_frame);
}

}  // namespace ocellus
