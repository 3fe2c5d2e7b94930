#include "benchmarks/breakage.h"
#include "core/explain/equivalence.h"
#include "core/formats/shorthand.h"
#include "core/graph/edit.h"
#include "core/graph/expansion.h"
#include "core/reference/interpreter.h"
#include "core/rewrite/candidates.h"
#include "core/rewrite/split.h"
#include "tests/support/support.h"

#include <numeric>
#include <ranges>

using namespace opscope;
using namespace opscope::test;
using reference::Array;
using reference::Values;

namespace {

Values randomInputs(const Analysis& analysis, unsigned seed)
{
    std::mt19937 random(seed);
    Values inputs;
    for (const auto& [id, facts] : analysis.tensors) {
        if (facts.isInput) {
            inputs[id] = reference::generate(
                facts.dims, [&](const Shape&) { return static_cast<double>(random() % 2001) / 1000 - 1; });
        }
    }
    return inputs;
}

Values run(const Graph& graph, Values inputs)
{
    return orThrow(reference::interpret(graph, analyse(graph), std::move(inputs)));
}

/// The first result of a one-node graph, given the values of its inputs in the order of their ports.
QList<double> compute(const char* shorthand, const std::vector<std::vector<double>>& operands)
{
    Graph graph = readShorthand(shorthand);
    const Node& node = onlyNode(graph);
    Values inputs = randomInputs(analyse(graph), 0);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        inputs.at(node.inputs.at(operationOf(node).inputs[i].name)).values = operands[i];
    }
    const auto values = run(graph, inputs).at(node.outputs.at(operationOf(node).outputs[0].name)).values;
    return {values.begin(), values.end()};
}

double dot(const Array& a, const Array& b)
{
    return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

/// With zeros where the dims have grown.
Array resized(const Array& array, const Shape& dims)
{
    return reference::generate(dims, [&](const Shape& index) {
        return std::ranges::equal(index, array.dims, std::less()) ? array[index] : 0;
    });
}

Array repeated(const Array& array, const Shape& dims)
{
    return reference::generate(dims, [&](Shape index) {
        for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            index[axis] = index[axis] * array.dims[axis] / dims[axis];
        }
        return array[index];
    });
}

/// What the user would have in a tensor of `after`, having done as the change says with the values of `before`.
Array carried(Id id, const ResolvedGraph& before, const ResolvedGraph& after, const Values& values,
              const std::vector<Alias>& aliases)
{
    const TensorFacts& facts = after.facts.at(id);
    Id source = id;
    std::int64_t offset = 0;
    bool aliased = false;
    for (const auto& alias : aliases | std::views::reverse) {
        if (alias.to == source) {
            source = alias.from;
            offset += alias.offset;
            aliased = true;
        }
    }
    return aliased ? reference::viewed(values.at(source), before.facts.at(source).strides, facts.dims, facts.strides,
                                       offset)
                   : resized(values.at(source), facts.dims);
}

/// Empty if the rewritten graph computes what the original did.
QString differences(const ResolvedGraph& before, const ResolvedGraph& after, const Change& change, unsigned seed)
{
    const Values old = run(before.baked(), randomInputs(analyse(before.baked()), seed));
    Values inputs;
    for (const auto& [id, facts] : after.facts) {
        if (facts.isInput) {
            inputs[id] = !old.contains(id)             ? Array(facts.dims)
                         : change.refills.contains(id) ? repeated(old.at(id), facts.dims)
                                                       : carried(id, before, after, old, change.aliases);
        }
    }
    const Values now = run(after.baked(), inputs);
    for (const auto& [id, facts] : after.facts) {
        if (facts.isInput || !after.isStored(id)) {
            continue;
        }
        const bool aliased = std::ranges::count(change.aliases, id, &Alias::to) > 0;
        const Array wanted = aliased ? carried(id, before, after, old, change.aliases) : old.at(id);
        const Array got = resized(now.at(id), wanted.dims);
        if (!std::ranges::equal(got.values, wanted.values,
                                [](double a, double b) { return std::fabs(a - b) <= 1e-9 * (1 + std::fabs(b)); })) {
            return str(change.title + " changes " + after.graph.label(id));
        }
    }
    return {};
}

} // namespace

class ReferenceTest : public QObject {
    Q_OBJECT
private slots:
    void givesValuesWorkedOutByHand()
    {
        using List = QList<double>;
        QCOMPARE(compute("matmul a=1x2x2 b=1x2x1", {{1, 2, 3, 4}, {5, 6}}), (List{17, 39}));
        QCOMPARE(compute("conv x=1x1x4 w=1x1x2 pad=1 stride=2", {{1, 2, 3, 4}, {10, 1}}), (List{1, 23, 40}));
        QCOMPARE(compute("conv x=1x1x3 w=1x1x2 math_mode=convolution", {{1, 2, 3}, {10, 1}}), (List{21, 32}));
        QCOMPARE(compute("conv x=1x2x1 w=2x1x1", {{2, 3}, {5, 7}}), (List{10, 21}));
        QCOMPARE(compute("sub x=2x2 y=1x2", {{1, 2, 3, 4}, {1, 1}}), (List{0, 1, 2, 3}));
        QCOMPARE(compute("reduce x=2x2 out=2x1 mode=amax", {{1, -2, 3, -1}}), (List{2, 3}));
        QCOMPARE(compute("transpose x=2x3", {{1, 2, 3, 4, 5, 6}}), (List{1, 4, 2, 5, 3, 6}));
        QCOMPARE(compute("slice x=2x3 start=1,0 step=1,2", {{1, 2, 3, 4, 5, 6}}), (List{4, 6}));
        QCOMPARE(compute("layernorm x=1x2 eps=0", {{1, 3}, {2, 2}, {1, 1}}), (List{-1, 3}));
        QCOMPARE(compute("sdpa q=1x1x2x1 causal", {{0, 0}, {1, 2}, {4, 8}}), (List{4, 6}));
        QCOMPARE(compute("resample x=1x1x4 window=3 stride=2 pad=1", {{-1, -2, 5, 3}}), (List{-1, 5}));
        QCOMPARE(compute("resample x=1x1x2 stride=1 pad=1 resample_mode=avgpool_exclude_padding", {{2, 4}}),
                 (List{2, 3, 4}));
        QCOMPARE(compute("resample x=1x1x2 stride=1 pad=1 resample_mode=avgpool_include_padding", {{2, 4}}),
                 (List{1, 3, 2}));
        QCOMPARE(compute("concatenate 0=2x1 1=2x2", {{1, 2}, {3, 4, 5, 6}}), (List{1, 3, 4, 2, 5, 6}));
        QCOMPARE(compute("softmax p=2x2 axis=0", {{0, std::log(3), 0, 0}}), (List{0.5, 0.75, 0.5, 0.25}));
        QCOMPARE(compute("instance_norm x=2x1x2 eps=0", {{1, 3, 9, 5}, {2}, {1}}), (List{-1, 3, 3, -1}));
        QCOMPARE(compute("ada_layer_norm x=2x1x2 eps=0", {{1, 3, 9, 5}, {2, 2, 1, 1}, {0, 0, 5, 5}}),
                 (List{-2, 2, 6, 4}));
        QCOMPARE(compute("genstats x=2x2", {{1, 2, 3, 4}}), (List{4, 6}));
        QCOMPARE(compute("bn_finalize sum=1x1 eps=0 accum_count=2", {{4}, {16}, {6}}), (List{3}));
        QCOMPARE(compute("block_scale_dequantize x=1x4 block_size=2", {{1, 2, 3, 4}, {2, 0.5}}), (List{2, 4, 1.5, 2}));
        QCOMPARE(compute("matmul_fp8 a=1x1x2 b=1x2x1", {{1, 2}, {3, 4}, {2}, {3}, {5}}), (List{330}));
        const std::string grouped = "grouped_matmul token=1x4x1 weight=2x1x1 top_k=2 mode=";
        const std::vector<double> tokens{1, 2, 3, 4};
        QCOMPARE(compute((grouped + "none").c_str(), {tokens, {10, 100}, {0, 1}}), (List{10, 200, 300, 400}));
        QCOMPARE(compute((grouped + "gather").c_str(), {tokens, {10, 100}, {0, 1}, {3, 3, 0, 1}}),
                 (List{40, 400, 100, 200}));
        QCOMPARE(compute((grouped + "scatter").c_str(), {tokens, {10, 100}, {0, 1}, {1, 0, 1, 0}, {0, 1, 1, 0}}),
                 (List{400, 200, 10, 300}));
        QCOMPARE(compute("grouped_matmul_backward doutput=1x3x1 token=1x3x1 firsttokenoffset=2x1x1",
                         {{1, 2, 3}, {4, 5, 6}, {0, 2}}),
                 (List{14, 18}));
    }

    /// Each gradient must predict how the forward result moves, along a random direction.
    void normAndAttentionGradientsMatchFiniteDifferences_data()
    {
        QTest::addColumn<QString>("forward");
        QTest::addColumn<QString>("backward");
        for (const QString norm : {"layer_norm", "rms_norm", "ada_layer_norm", "instance_norm"}) {
            QTest::newRow(qPrintable(norm)) << norm + " x=2x3x5 training" << norm + "_backward dy=2x3x5";
        }
        QTest::newRow("batch_norm") << "batch_norm x=2x3x5" << "batch_norm_backward dy=2x3x5";
        const QString heads = " q=2x4x3x2 k=2x2x5x2 scale=0.7 bias=1x4x1x5 sink ";
        QTest::newRow("attention") << "attention stats" + heads << "attention_backward bias_gradient" + heads;
        QTest::newRow("masked") << "attention stats own_dropout" + heads << "attention_backward own_dropout" + heads;
    }
    void normAndAttentionGradientsMatchFiniteDifferences()
    {
        QFETCH(QString, forward);
        QFETCH(QString, backward);
        Graph there = readShorthand(forward.toStdString());
        Graph back = readShorthand(backward.toStdString());
        const Node& first = onlyNode(there);
        const Node& second = onlyNode(back);
        const Values start = randomInputs(analyse(there), 1);
        const Values made = run(there, start);
        Values given = randomInputs(analyse(back), 2);
        Ports known = first.inputs;
        known.merge(Ports(first.outputs));
        for (const auto& [port, tensor] : second.inputs) {
            given[tensor] = known.contains(port) ? made.at(known.at(port)) : given[tensor];
        }
        const Values gradients = run(back, given);
        const Array& weights = given.at(second.inputs.at(second.inputs.contains("DY") ? "DY" : "dO"));
        const Id result = edit::mainResult(there, there.nodes.begin()->first);
        for (const auto& [port, tensor] : second.outputs) {
            const Id input = first.inputs.at(port.substr(1));
            const Array direction = randomInputs(analyse(there), 3).at(input);
            const auto moved = [&](double step) {
                Values inputs = start;
                inputs[input] = reference::generate(
                    direction.dims, [&](const Shape& at) { return start.at(input)[at] + step * direction[at]; });
                return dot(run(there, inputs).at(result), weights);
            };
            QVERIFY2(std::fabs((moved(1e-5) - moved(-1e-5)) / 2e-5 - dot(gradients.at(tensor), direction)) < 1e-6,
                     port.c_str());
        }
    }

    void raggedAndPagedAttentionAreTheSameSumsElsewhere()
    {
        const auto results = [](const std::string& form, const std::map<std::string, std::vector<double>>& operands) {
            Graph graph = readShorthand("attention q=2x1x2x1 " + form);
            Values inputs;
            for (const auto& [port, tensor] : onlyNode(graph).inputs) {
                const bool isOffsets = port.starts_with("Ragged");
                (inputs[tensor] = Array(analyse(graph).tensors.at(tensor).dims)).values =
                    operands.at(isOffsets ? "offsets" : port.substr(0, 7));
            }
            return run(graph, inputs).at(onlyNode(graph).outputs.at("O")).values;
        };
        // The first sequence has one token, and the second two.
        const auto padded = results(
            "padding_mask", {{"Q", {1, 9, 2, 3}}, {"K", {4, 9, 0.5, 0.25}}, {"V", {5, 9, 6, 7}}, {"SEQ_LEN", {1, 2}}});
        QCOMPARE(padded[0], 5);
        QCOMPARE(padded[2], (6 * std::exp(1) + 7 * std::exp(0.5)) / (std::exp(1) + std::exp(0.5)));
        const auto ragged = results("ragged", {{"Q", {1, 2, 3, 9}},
                                               {"K", {4, 0.5, 0.25, 9}},
                                               {"V", {5, 6, 7, 9}},
                                               {"SEQ_LEN", {1, 2}},
                                               {"offsets", {0, 1, 3}}});
        QVERIFY(std::ranges::equal(std::span(ragged).first(3), std::vector{padded[0], padded[2], padded[3]}));
        QVERIFY(results("k=4x1x1x1 paged", {{"Q", {1, 9, 2, 3}},
                                            {"K", {0.25, 9, 4, 0.5}},
                                            {"V", {7, 9, 5, 6}},
                                            {"SEQ_LEN", {1, 2}},
                                            {"Page_ta", {2, 1, 3, 0}}}) == padded);
    }

    void compositesAreWhatTheyExpandTo()
    {
        for (const char* shorthand :
             {"matmul a=2x3x4 b=2x4x5 | softmax axis=1 | matmul b=2x5x2", "matmul_fp8 a=2x3x4 b=2x4x5"}) {
            const Graph graph = readShorthand(shorthand);
            const Values inputs = randomInputs(analyse(graph), 4);
            const Values apart = run(expanded({graph}).graph, inputs);
            for (const auto& [id, whole] : run(graph, inputs)) {
                QVERIFY(std::ranges::equal(whole.values, apart.at(id).values,
                                           [](double a, double b) { return std::fabs(a - b) < 1e-12; }));
            }
        }
    }

    void gradientsMatchFiniteDifferences_data()
    {
        QTest::addColumn<QString>("forward");
        QTest::addColumn<QString>("backward");
        for (const auto& operation : catalogue()) {
            if (operation.id.ends_with("_bwd")) {
                QTest::newRow(operation.id.c_str())
                    << str(operation.id).chopped(4) + " x=3x5" << str(operation.id) + " x=3x5";
            }
        }
        const QString window = " pad=1,0 stride=2,1 dilation=1,2";
        QTest::newRow("dgrad") << "conv x=2x4x5x6 w=6x2x3x2" + window
                               << "dgrad dy=2x6x3x4 w=6x2x3x2 dx=2x4x5x6" + window;
        QTest::newRow("wgrad") << "conv x=2x4x5x6 w=6x2x3x2" + window
                               << "wgrad dy=2x6x3x4 x=2x4x5x6 dw=6x2x3x2" + window;
        // The sum runs along the rows or the batch, whichever is longer, and some taps lie wholly in the padding.
        for (const auto& [x, w, y, settings] :
             {std::array<QString, 4>{"1x2x3x14", "3x2x1x3", "1x3x3x6", " pad=0,3 stride=1,3 dilation=1,2"},
              {"5x2x3x4", "3x2x2x2", "5x3x2x3", " pad=1 stride=2"},
              {"1x2x2x1", "3x2x1x5", "1x3x2x1", " pad=0,2"}}) {
            QTest::newRow(qPrintable("wgrad of " + x))
                << "conv x=" + x + " w=" + w + settings << "wgrad dy=" + y + " x=" + x + " dw=" + w + settings;
        }
        const QString heads = " q=1x6x4x3 k=1x2x4x3 v=1x2x4x2 causal alibi scale=0.7";
        QTest::newRow("attention") << "sdpa stats" + heads << "sdpa_backward" + heads;
    }

    void gradientsMatchFiniteDifferences()
    {
        QFETCH(QString, forward);
        QFETCH(QString, backward);
        Graph ahead = readShorthand(forward.toStdString());
        Graph back = readShorthand(backward.toStdString());
        Ports shared = onlyNode(ahead).inputs;
        shared.merge(Ports(onlyNode(ahead).outputs));
        const Values point = run(ahead, randomInputs(analyse(ahead), 1));
        const bool pointwise = isPointwise(onlyNode(ahead));
        const Id result = shared.at(operationOf(onlyNode(ahead)).outputs[0].name);

        Values given = randomInputs(analyse(back), 2);
        const Array weights = given.at(onlyNode(back).inputs.at(pointwise              ? "IN_0"
                                                                : shared.contains("O") ? "dO"
                                                                                       : "DY"));
        for (const auto& [port, id] : onlyNode(back).inputs) {
            if (pointwise ? port == "IN_1" : shared.contains(port)) {
                given[id] = point.at(shared.at(pointwise ? "IN_0" : port));
            }
        }
        const Values gradients = run(back, given);
        const Values directions = randomInputs(analyse(ahead), 3);
        for (const auto& [port, gradient] : onlyNode(back).outputs) {
            const Id varied = shared.at(pointwise ? "IN_0" : port.substr(1));
            const auto lossAt = [&](double step) {
                Values moved = point;
                moved[varied] = reference::generate(point.at(varied).dims, [&](const Shape& i) {
                    return point.at(varied)[i] + step * directions.at(varied)[i];
                });
                return dot(run(ahead, moved).at(result), weights);
            };
            QVERIFY2(std::fabs((lossAt(1e-6) - lossAt(-1e-6)) / 2e-6 -
                               dot(gradients.at(gradient), directions.at(varied))) < 1e-6,
                     port.c_str());
        }
    }

    void everyRewriteKeepsTheMathematics()
    {
        std::vector<Graph> graphs;
        graphs.reserve(140);
        for (unsigned seed = 0; seed < 120; ++seed) {
            graphs.push_back(benchmark::breakAGraph(seed, true).broken);
        }
        for (const char* text : {"matmul a=2x3x4x5 b=2x3x5x3 | exp",
                                 "exp x=1x3x5 | matmul b=1x5x3 | reduce out=1x3x1 mode=max",
                                 "conv x=2x3x7 w=5x3x3 stride=2 pad=1 | bias",
                                 "conv x=1x5x4x4 w=5x1x3x3",
                                 "conv x=1x6x4x4 w=4x3x1x1",
                                 "conv x=1x3x4x4 w=5x3x1x1 | exp | conv w=3x5x1x1",
                                 "add_square x=3x5 y=1x5",
                                 "gen_index x=2x3x5 axis=1",
                                 "exp x=2x3x4x5 nchw | reduce out=2x1x4x5",
                                 "batchnorm x=4x3",
                                 "rmsnorm x=3x5",
                                 "relu x=2x3x4 | transpose perm=2,0,1 out=4x2x3:row",
                                 "reshape x=4x6 out=2x3x4 reshape_mode=logical | relu",
                                 "relu x=2x3x4x5 | reduce out=2x3x1x5 mode=avg",
                                 "reduce x=2x3x4x5 out=2x3x4x1",
                                 "reduce x=2x3x4x5 out=2x3x1x1 mode=max",
                                 "matmul a=2x4x3x5 b=2x2x5x3",
                                 "mul x=2x3x4x5 y=1x1x4x5 row",
                                 "mul x=2x3x4x5 y=2x3x1x1 nhwc",
                                 "sdpa q=1x2x3x8 bias=1x1x3x3:bool",
                                 "relu x=2x3 compute=i32",
                                 "relu x=2x3x4:col | reshape out=24 reshape_mode=logical"}) {
            graphs.push_back(readShorthand(text));
        }
        Graph unstored = readShorthand("relu x=2x3");
        tensorOn(unstored, "OUT_0").storage = Storage::Virtual;
        graphs.push_back(unstored);
        graphs.push_back(readShorthand("matmul a=1x2x2 b=1x2x2 f64"));
        graphs.push_back(
            orThrow(
                readInput("g = cudnn.pygraph('', cudnn.data_type.HALF, cudnn.data_type.FLOAT, cudnn.data_type.FLOAT)\n"
                          "x = g.tensor([2, 3, 4])\ng.concatenate([g.relu(x), g.exp(x)], 2).set_output(True)",
                          "code"))
                .document.graphs.at(0));

        std::set<Rewrite> tested;
        for (unsigned seed = 0; const Graph& graph : graphs) {
            // Each rewrite is also tried on what those before it have left, as it is in a repair.
            Candidate current{ResolvedGraph({graph})};
            for (const auto& family : rewriteFamilies()) {
                std::optional<Candidate> next;
                for (const Rewrite rewrite : family) {
                    if (auto made = current.then({rewrite})) {
                        QCOMPARE(differences(current.resolved, made->resolved, made->changes.back(), ++seed),
                                 QString());
                        QVERIFY2(compareByReference({made->changes.back()}) != Equivalence::Differs,
                                 made->changes.back().title.c_str());
                        tested.insert(rewrite);
                        next = std::move(made);
                    }
                }
                current = next && seed % 2 == 0 ? *next : current;
            }
        }
        std::size_t all = 0;
        for (const auto& family : rewriteFamilies()) {
            all += family.size();
        }
        QCOMPARE(tested.size(), all);
    }

    void rewritesTakeAnyValidGraph()
    {
        std::mt19937 random(6);
        int valid = 0;
        for (int trial = 0; trial < 3000; ++trial) {
            const Operation& operation = catalogue()[trial % 2 == 0 ? random() % 36 : random() % catalogue().size()];
            Shape dims(1 + random() % 5);
            std::ranges::generate(dims, [&] { return 1 + random() % 3; });
            std::map<std::string, Shape> inputs;
            for (const auto& port : operation.inputs) {
                if (!port.optional && !port.present) {
                    inputs[port.name] = port.scalar         ? Shape()
                                        : random() % 4 == 0 ? Shape(1 + random() % dims.size(), 1)
                                                            : dims;
                }
            }
            Graph graph = single(operation.id, inputs);
            graph.tensors.rbegin()->second.type = dataTypes()[random() % dataTypes().size()].type;
            if (analyse(graph).valid()) {
                ++valid;
                for (const Candidate& candidate : candidatesFor(ResolvedGraph({graph}))) {
                    QVERIFY2(analyse(respelt(candidate.resolved, {graph})).valid(), operation.id.c_str());
                }
            }
        }
        QVERIFY(valid > 1000);
    }

    void paddingLeavesASumAloneWhereZerosWouldNotStayZero()
    {
        ResolvedGraph resolved({readShorthand("log x=1x8x5 | matmul b=1x5x8")});
        QVERIFY(!rewrites::pad(resolved, {}));
    }

    void piecesComputeWhatTheWholeDid()
    {
        const ResolvedGraph whole(
            {readShorthand("conv x=1x8x5x5 w=8x8x3x3 nhwc | relu | conv w=8x8x1x1 | bias | conv w=8x8x1x1")});
        const auto oneConvolution = [](const Graph& piece) {
            return std::ranges::count_if(piece.nodes, [](const auto& entry) { return isConvolution(entry.second); }) <=
                   1;
        };
        const Split made = split(whole, false, oneConvolution).value();
        QCOMPARE(made.pieces.size(), 3U);
        Values values = randomInputs(analyse(whole.baked()), 4);
        const Values expected = run(whole.baked(), values);
        for (const ResolvedGraph& piece : made.pieces) {
            values = run(piece.baked(), values);
        }
        QVERIFY(values.at(whole.tensors().back()).values == expected.at(whole.tensors().back()).values);
    }

    void aWrongRepairIsCaughtAtTheGraphsOwnSize()
    {
        ResolvedGraph resolved({readShorthand("conv x=64x35x224x224 w=70x35x3x3 nchw | relu")});
        Change change = applyRewrite(rewrites::pad, resolved).value();
        QVERIFY(compareByReference({change}) == Equivalence::Same);
        std::ranges::find(resolved.graph.nodes, "relu", [](const auto& entry) {
            return entry.second.operation;
        })->second.operation = "abs";
        change.after = std::make_shared<const ResolvedGraph>(resolved);
        QVERIFY(compareByReference({change}) == Equivalence::Differs);
    }
};

QTEST_GUILESS_MAIN(ReferenceTest)
#include "tst_reference.moc"
