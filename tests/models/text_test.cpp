#include "models/support/text.hpp"

#include "models/cards/labels.hpp"
#include "runtime/core/check.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

Yaml parsed(const std::string& text) { return Yaml::parse(text, "a.yaml"); }

TEST(Yaml, AcceptsByteOrderMarksLineEndingsAndJson) {
  const TemporaryFolder folder;
  for (const char* text :
       {"name: Tür\nsizes: [1, +2.5]\n", "\xEF\xBB\xBFname: Tür  \r\nsizes:\r\n- 1\r\n- +2.5\r\n\r\n",
        "---\n# note\nname: 'Tür'\rsizes: [1, +2.5]\n---\n",
        "{\n\t\"name\": \"T\\u00fcr\",\n\t\"sizes\": [1, +2.5]\n}"}) {
    const Yaml file = Yaml::load(folder.write("a.yaml", text));
    EXPECT_EQ(to_string(file), "{name: Tür, sizes: [1, +2.5]}");
    EXPECT_EQ(file.at("sizes").list()[1].number(), 2.5);
  }
}

TEST(Yaml, ExpandsAliasesAndMergeKeys) {
  EXPECT_EQ(to_string(parsed("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\nc: *base")),
            "{a: {x: 1, y: 2}, b: {y: 3, x: 1}, c: {x: 1, y: 2}}");
}

TEST(Yaml, TakesAQuotedMergeKeyForAName) {
  const std::string text = R"({a: {"<<": [1]}, b: {"<<": [1]}})";
  EXPECT_EQ(to_string(parsed("a: &base {'<<': [1]}\nb: {<<: *base}")), text);
  EXPECT_EQ(to_string(parsed(text)), text);
}

TEST(Yaml, ReportsThePositionOfEachMistake) {
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"a: 1\nb: 2\na: 3", "a.yaml:3:1: the key 'a' is given twice, first on line 1"},
           {"a: [1, 2\nb: 3", "a.yaml:2:"},
           {"a: 1\n---\nb: 2", "a.yaml:3:1: a second document"},
           {"a: &x [*x]", "a.yaml:1:8: an alias refers"},
           {"{a: 1},", "a.yaml:1:7: unexpected"},
           {"a:\n  b: 1\n\tc: 2", "line 3 is indented with a tab"},
           {"a:\u00A01\nb: 2", "line 1 has a no-break space"},
           {"```yaml\na: 1\n```", "line 1 is a Markdown fence"},
           {"// saved\n{\n  \"a\": 1\n}", "line 1 is a // comment"},
           {"[a]: 1", "expected a key, found a list"},
           {std::string(65, '[') + std::string(65, ']'), "64 levels"},
           {std::string(100'000, '['), "64 levels"},
       }) {
    EXPECT_TRUE(fails_with([&] { parsed(text); }, {problem})) << text.substr(0, 40);
  }
  EXPECT_NO_THROW(parsed(std::string(64, '[') + std::string(64, ']')));

  const Yaml file = parsed("size: big\nempty:\ncolour: RBG");
  EXPECT_TRUE(fails_with([&] { file.at("size").number(); }, {"a.yaml:1:7: expected a number, found 'big'"}));
  EXPECT_TRUE(fails_with([&] { file.at("empty").text(); }, {"a.yaml:2:1: expected text, found nothing"}));
  EXPECT_TRUE(fails_with([&] { file.at("colour").choice({"RGB", "GRAY"}); }, {"did you mean 'RGB'?"}));
  EXPECT_TRUE(fails_with([&] { file.expect_keys({"size", "empty", "color"}); },
                         {"a.yaml:3:1: unknown key 'colour'; did you mean 'color'?"}));
  EXPECT_EQ(suggestion("zebra", {"size", "color"}), "expected one of size, color");
}

TEST(Yaml, CountsAliasesTowardsTheLimits) {
  std::string wide = "a0: &a0 " + std::string(100, 'x') + "\n";
  std::string deep = "a0: &a0 x\n";
  for (int level = 1; level < 70; ++level) {
    const std::string start = "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    const std::string below = "*a" + std::to_string(level - 1);
    wide.append(start).append(below).append(", ").append(below).append("]\n");
    deep.append(start).append(below).append("]\n");
  }
  EXPECT_TRUE(fails_with([&] { parsed(wide); }, {"4 MiB"}));
  EXPECT_TRUE(fails_with([&] { parsed(deep); }, {"64 levels"}));
}

TEST(TextFiles, AreRejectedWithTheCause) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with([&] { read_text(folder / "none.txt"); }, {"none.txt", "No such file"}));
  EXPECT_TRUE(fails_with([&] { read_text(folder.path()); }, {"Is a directory"}));
  EXPECT_TRUE(
      fails_with([&] { read_text(folder.write("latin.txt", "door\nT\xFCr")); }, {"latin.txt:2", "UTF-8"}));
  EXPECT_TRUE(fails_with([&] { read_text(folder.write("big.txt", std::string(max_text_bytes + 1, 'x'))); },
                         {"4 MiB"}));
}

TEST(Labels, AreTrimmedInEveryFileFormat) {
  const TemporaryFolder folder;
  const Labels expected{"traffic light", "12\" record", "犬"};
  for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
           {"a.txt", "traffic light\n12\" record\n犬"},
           {"b.names", "\xEF\xBB\xBFtraffic light \r\n12\" record\t\r\n犬\r\n\r\n \r\n"},
           {"c.json", R"(["traffic light", "12\" record", "\u72ac"])"},
           {"d.yaml", "path: data\nnames:\n  2: 犬\n  0: traffic light\n  1: 12\" record\n"},
       }) {
    EXPECT_EQ(class_names(read_label_file(folder.write(name, text))), expected) << name;
  }
  EXPECT_EQ(characters(read_label_file(folder.write("e.txt", "a \r\n#\r\n \r\n\r\n"))),
            (Labels{"a", "#", " "}));
  EXPECT_EQ(class_names(read_label_file(folder.write("f.json", R"(["\ud842\udfb7", "\\ud842\\udfb7"])"))),
            (Labels{"𠮷", R"(\ud842\udfb7)"}));
  const Labels coco = class_names(label_list(parsed("coco"), {}));
  EXPECT_EQ(coco.size(), 80);
  EXPECT_EQ(coco[56], "chair");
}

Labels labels_in(std::string_view text) {
  const TemporaryFolder folder;
  return class_names(read_label_file(folder.write("labels.txt", text)));
}

TEST(Labels, MayStartWithTheirNumber) {
  for (const char* const separator :
       {" ", "  ", "\t", ":", ": ", " : ", ",", ", ", ";", "=", ". ", ") ", " - ", "|"}) {
    EXPECT_EQ(labels_in(message("0{0}cat\n1{0}hot dog\n2{0}7 up\n", separator)),
              (Labels{"cat", "hot dog", "7 up"}))
        << separator;
    EXPECT_EQ(labels_in(message(" 3{0}dog\r\n\r\n00{0}cat", separator)), (Labels{"cat", "1", "2", "dog"}))
        << separator;
    EXPECT_EQ(labels_in(message("1{0}cat\n2{0}dog", separator)), (Labels{"0", "cat", "dog"})) << separator;
  }
  EXPECT_EQ(labels_in("2: car\n4: bus"), (Labels{"0", "1", "car", "3", "bus"}));
  EXPECT_EQ(labels_in("0 a\n1 -\n2 0"), (Labels{"a", "-", "0"}));
  EXPECT_TRUE(
      fails_with([] { labels_in("0 cat\n1 dog\n1 bird"); }, {"labels.txt:3", "class 1 has two lines"}));
  EXPECT_TRUE(fails_with([] { labels_in("0 cat\n1 dog\nbird"); }, {"labels.txt:3", "a class number"}));
}

TEST(Labels, KeepANumberThatIsPartOfTheName) {
  for (const Labels& labels : std::vector<Labels>{{"0", "1", "2"},
                                                  {"3d printer", "4x4"},
                                                  {"30 km/h", "50 km/h", "stop"},
                                                  {"0 fingers", "1 finger", "2 fingers"},
                                                  {"1 cent", "2 cent", "1 euro"},
                                                  {"2 seater", "4 door", "18 wheeler"},
                                                  {"0-2", "3-9", "10-19"},
                                                  {"0 to 2", "3 to 9", "10 or more"},
                                                  {"0.5 l", "1.5 l bottle"},
                                                  {"4:3", "16:9"},
                                                  {"1 way sign", "2 lane road", "stop"},
                                                  {"car", "7 up", "bus"}}) {
    EXPECT_EQ(labels_in(join(labels, "\n")), labels);
  }
}

TEST(Labels, RejectGapsThatWouldShiftClasses) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with([&] { class_names(read_label_file(folder.write("a.txt", "cat\n\ndog"))); },
                         {"a.txt:2", "empty"}));
  EXPECT_TRUE(
      fails_with([&] { class_names(read_label_file(folder.write("b.txt", ""))); }, {"b.txt", "no labels"}));
  EXPECT_TRUE(
      fails_with([&] { label_list(parsed("{1: cat, 2: dog}"), {}); }, {"a.yaml:1:10", "from 0 to 1"}));
}

}  // namespace
}  // namespace ocellus::test
