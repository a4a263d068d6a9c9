#include "tools/command/analysis/score_report.hpp"

#include <nlohmann/json.hpp>

#include "tools/command/terminal.hpp"
#include "tools/evaluation/plot.hpp"

namespace ocellus::command {
namespace {

using evaluation::OperatingPoint;
using OrderedJson = nlohmann::ordered_json;
using Column = std::vector<std::pair<std::string, std::string>>;

std::string score_text(double value) { return message("{:.3f}", value); }

void add_point(const std::string& title, const std::optional<OperatingPoint>& point, Column& column) {
  column.insert(column.end(), {{"", ""},
                               {title, point ? message("{:g}", point->threshold) : "-"},
                               {"  precision", point ? score_text(point->precision) : "-"},
                               {"  recall", point ? score_text(point->recall) : "-"},
                               {"  F1", point ? score_text(point->f1) : "-"}});
}

Column column_of(const ModelScores& model) {
  const evaluation::DetectionScores& detection = model.detection;
  Column column{{"", model.name},
                {"mAP", score_text(detection.mean.ap)},
                {"mAP50", score_text(detection.mean.ap50)},
                {"mAP75", score_text(detection.mean.ap75)},
                {model.tracking ? "frames" : "pictures", std::to_string(model.frames)},
                {"fps", message("{:.1f}", model.fps)}};
  add_point("best threshold", detection.best, column);
  add_point("threshold", detection.at_threshold, column);
  if (const auto& tracking = model.tracking) {
    column.insert(column.end(), {{"  MOTA", score_text(tracking->mota)},
                                 {"  IDF1", score_text(tracking->idf1)},
                                 {"  HOTA", score_text(tracking->hota)},
                                 {"  id switches", std::to_string(tracking->id_switches)}});
  }
  return column;
}

/// A row for each class that has objects, with its AP for each model and its number of objects.
Table class_rows(const std::vector<ModelScores>& models) {
  Table rows;
  std::map<std::string, std::size_t> row_of;
  for (std::size_t column = 0; column < models.size(); ++column) {
    const ModelScores& model = models[column];
    for (std::size_t label = 0; label < model.classes.size(); ++label) {
      const evaluation::ClassScores& scores = model.detection.classes[label];
      if (!scores.precision) continue;
      const auto [entry, is_new] = row_of.emplace(model.classes[label], rows.size());
      if (is_new) {
        rows.emplace_back(models.size() + 1, "-").push_back(std::to_string(scores.objects));
        rows.back().front() = "  " + model.classes[label];
      }
      rows[entry->second][column + 1] = score_text(scores.precision->ap);
    }
  }
  return rows;
}

OrderedJson json_of(const ModelScores& model) {
  const evaluation::DetectionScores& detection = model.detection;
  const auto best = [&](double OperatingPoint::* value) {
    return detection.best ? OrderedJson((*detection.best).*value) : OrderedJson();
  };
  OrderedJson json{{"model", model.model},
                   {"map", detection.mean.ap},
                   {"map50", detection.mean.ap50},
                   {"map75", detection.mean.ap75},
                   {"best_threshold", best(&OperatingPoint::threshold)},
                   {"best_precision", best(&OperatingPoint::precision)},
                   {"best_recall", best(&OperatingPoint::recall)},
                   {"best_f1", best(&OperatingPoint::f1)},
                   {"threshold", detection.at_threshold.threshold},
                   {"precision", detection.at_threshold.precision},
                   {"recall", detection.at_threshold.recall},
                   {"f1", detection.at_threshold.f1},
                   {"fps", model.fps},
                   {"frames", model.frames},
                   {"failed", model.failed}};
  if (const auto& tracking = model.tracking) {
    json.update({{"mota", tracking->mota},
                 {"idf1", tracking->idf1},
                 {"hota", tracking->hota},
                 {"id_switches", tracking->id_switches}});
  }
  OrderedJson& classes = json["classes"];
  for (std::size_t label = 0; label < model.classes.size(); ++label) {
    const evaluation::ClassScores& scores = detection.classes[label];
    if (!scores.precision) continue;
    classes[model.classes[label]] = {
        {"ap", scores.precision->ap}, {"ap50", scores.precision->ap50}, {"objects", scores.objects}};
  }
  return json;
}

}  // namespace

void print_score_tables(const std::vector<ModelScores>& models) {
  Table table;
  for (const auto& [title, value] : column_of(models.front())) table.push_back({title});
  for (const ModelScores& model : models) {
    const Column column = column_of(model);
    for (std::size_t row = 0; row < column.size(); ++row) table[row].push_back(column[row].second);
  }
  std::vector<std::string> heading = table.front();
  heading.front() = "AP by class";
  heading.emplace_back("objects");
  table.insert(table.end(), {{}, heading});
  std::ranges::move(class_rows(models), std::back_inserter(table));
  print_table(table);
}

void print_score_json(const std::vector<ModelScores>& models) {
  OrderedJson list = OrderedJson::array();
  for (const ModelScores& model : models) list.push_back(json_of(model));
  fmt::print("{}\n", list.dump(2, ' ', false, OrderedJson::error_handler_t::replace));
}

std::string score_plot(const std::vector<ModelScores>& models) {
  std::vector<evaluation::PlotLine> lines;
  lines.reserve(models.size());
  for (const ModelScores& model : models)
    lines.push_back(
        {message("{}: mAP50 {:.3f}", model.name, model.detection.mean.ap50), model.detection.mean.curve});
  std::vector<evaluation::PrecisionCurve> classes;
  for (const evaluation::ClassScores& each : models.front().detection.classes) {
    if (each.precision) classes.push_back(each.precision->curve);
  }
  if (models.size() > 1 || classes.size() == 1) classes.clear();
  return evaluation::precision_recall_svg(lines, classes);
}

}  // namespace ocellus::command
