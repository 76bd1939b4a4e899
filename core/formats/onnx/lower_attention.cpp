// Attention in its several forms, and rotary position embeddings.
#include <array>
#include <limits>

#include "formats/axes.hpp"
#include "formats/body.hpp"
#include "formats/onnx/quantized.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/onnx/subgraph.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// [batch, steps, heads * size] to [batch, heads, steps, size].
Var split_heads(Var x, int64_t heads) {
  x.expect_rank("a tensor whose heads are side by side", 3, 3);
  return x.unmerge(2, {heads, floor_div(x.extent(2), heads)}).move_axis(2, 1);
}

Var join_heads(Var x) {
  return x.move_axis(1, 2).merge(2, 3);
}

/// An input that may have its heads apart already, or else has the number that `name` states.
Var with_heads(Call& call, size_t index, std::string_view name) {
  call.allow({name});
  const Var x = call.input(index).expect_rank("a query, key or value", 3, 4);
  return x.rank() == 4 ? x : split_heads(x, call.positive(name));
}

/// Gives each of the query's heads its own copy of the one that its group shares.
Var for_each_head(Var shared, Var query) {
  const Dim heads = query.extent(1);
  const Dim groups = shared.extent(1);
  return shared.repeat(1, heads == groups ? 1 : floor_div(heads, groups), true).unmerge(1, {heads});
}

Var after(Var past, Var recent) {
  return past ? concat({past, recent}, 2) : recent;
}

/// Multiplies by `scale`, or if there is none divides by the root of the heads' size.
Var apply_scale(Var x, std::optional<float> scale, const Dim& size) {
  return x * (scale ? x.like(*scale) : x.like(1) / x.like_size(size).apply(Op::Sqrt));
}

std::optional<float> stated_scale(Call& call) {
  return call.find("scale") != nullptr ? std::optional(call.real("scale")) : std::nullopt;
}

/// For the operators in which 0 stands for the default.
std::optional<float> nonzero_scale(Call& call) {
  return call.real("scale", 0) != 0 ? stated_scale(call) : std::nullopt;
}

Var scores_of(Var query, Var key, std::optional<float> scale) {
  return apply_scale(matmul(query.widened(), for_each_head(key, query).widened(), false, true),
                     scale, query.extent(3));
}

Var weigh(Var chances, Var value) {
  const Var source = for_each_head(value, chances).widened();
  return matmul(chances.cast(source.dtype()), source).cast(value.dtype());
}

/// What to add to the scores to hide the places where `is_visible` is false.
Var bias_of(Var is_visible, Var scores, double masked = kMasked) {
  return where(is_visible, scores.like(0), scores.like(masked));
}

/// Query i sees the keys up to i + `past`.
Var causal_mask(Var scores, const Dim& past) {
  const Var queries = iota(scores.builder(), scores.extent(2)).unsqueeze(1);
  return is_less(iota(scores.builder(), scores.extent(3)), queries + queries.like_size(past + 1));
}

Var length_mask(Var scores, Var lengths) {
  return is_less(iota(scores.builder(), scores.extent(3)), lengths.cast(DType::Int64).along(0, 4));
}

Var masked_scores(Call& call, Var scores) {
  if (call.has(3)) {
    const Var mask = call.input(3);
    Var bias = mask.dtype() == DType::Bool ? bias_of(mask, scores) : mask.cast(scores.dtype());
    // From opset 24, keys past the end of the mask are hidden.
    if (const Dim missing = scores.extent(3) - bias.extent(-1); call.opset() > 23 && missing != 0) {
      Shape filler = bias.shape();
      filler.back() = missing;
      bias = concat({bias, bias.like(kMasked).expand(filler)}, -1);
    }
    scores = scores + bias;
  }
  if (call.flag("is_causal")) {
    const Dim past = call.has(4) ? call.input(4).extent(2) : 0;
    scores = scores + bias_of(causal_mask(scores, past), scores);
  }
  return call.has(6) ? scores + bias_of(length_mask(scores, call.input(6)), scores) : scores;
}

Results attention(Call& call) {
  const Var query = with_heads(call, 0, "q_num_heads");
  const Var key = after(call.optional(4), with_heads(call, 1, "kv_num_heads"));
  const Var value = after(call.optional(5), with_heads(call, 2, "kv_num_heads"));
  const Var raw = scores_of(query, key, stated_scale(call));
  const float cap = call.real("softcap", 0);
  const Var capped = cap > 0 ? (raw / cap).apply(Op::Tanh) * cap : raw;
  const Var masked = masked_scores(call, capped);
  const Var chances = softmax(masked.cast(call.dtype("softmax_precision", masked.dtype())), 3);
  const Var y = weigh(chances, value).cast(query.dtype());

  const Vars stages{raw, capped, masked, chances};
  const auto shown = static_cast<size_t>(call.integer("qk_matmul_output_mode", 0));
  if (shown >= stages.size()) {
    throw invalid("\"qk_matmul_output_mode\" must be from 0 to 3");
  }
  return {call.input(0).rank() == 3 ? join_heads(y) : y, key, value,
          stages[shown].cast(query.dtype())};
}

Results flex_attention(Call& call) {
  const auto modified = [&](std::string_view name, Var x) {
    if (call.find(name) == nullptr) {
      return x;
    }
    const Items results = lower_in_place(call, call.graph(name), {x});
    if (results.size() != 1) {
      throw invalid("\"{}\" must have one output", name);
    }
    return results.front().as_tensor();
  };
  const auto operand = [&](size_t i) { return call.input(i).expect_rank("an input", 4, 4); };
  Var scores = scores_of(operand(0), operand(1), stated_scale(call));
  scores = modified("score_mod", scores.cast(call.dtype("softmax_precision", scores.dtype())));
  return weigh(modified("prob_mod", softmax(scores, 3)), operand(2));
}

/// The end of ONNX Runtime's attention operators, whose masks are integers.
Var attend_with_mask(Call& call, const Vars& operands, Var mask, Var bias) {
  const Var query = operands[0];
  Var scores = scores_of(query, operands[1], nonzero_scale(call));
  const float masked = call.real("mask_filter_value", -10000);
  if (mask) {
    const Var is_visible =
        mask.expect_rank("the mask", 1, 3).rank() == 1
            ? length_mask(scores, mask.reshape({query.extent(0)}))
            : is_less(mask.like(0), mask.rank() == 2 ? mask.unsqueeze(1) : mask).unsqueeze(1);
    scores = scores + bias_of(is_visible, scores, masked);
  }
  if (call.flag("unidirectional")) {
    scores = scores + bias_of(causal_mask(scores, scores.extent(3) - scores.extent(2)), scores);
  }
  return join_heads(weigh(softmax(bias ? scores + bias.widened() : scores, 3), operands[2]));
}

/// For a tensor that holds the query, key and value side by side.
Results attend_to_projection(Call& call, Var projected, Var mask, Var past, Var bias) {
  if (call.flag("do_rotary") || call.flag("past_present_share_buffer")) {
    throw unsupported("\"do_rotary\" and \"past_present_share_buffer\" are not implemented");
  }
  const Extents sizes = call.integers("qkv_hidden_sizes");
  Vars operands = split_into(projected, 2,
                             sizes.empty() ? Dims(3, floor_div(projected.extent(2), 3))
                                           : call.integers("qkv_hidden_sizes", 3, 0));
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = after(i > 0 && past ? past.pick(0, i == 1 ? 0 : 1) : Var(),
                        split_heads(operands[i], call.positive("num_heads")));
  }
  return {attend_with_mask(call, operands, mask, bias),
          call.wants(1) ? stack({operands[1], operands[2]}, 0) : Var()};
}

Results projected_attention(Call& call) {
  const Var projected = plus(matmul(call.input(0), call.input(1)), call.optional(2));
  return attend_to_projection(call, projected, call.optional(3), call.optional(4),
                              call.optional(5));
}

Results quantized_attention(Call& call) {
  const Var projected = real_product({call.input(0), call.input(3), call.optional(6)},
                                     {call.input(1), call.input(4), call.optional(7)});
  return attend_to_projection(call, projected + call.input(2), call.optional(5), call.optional(8),
                              {});
}

Results multi_head_attention(Call& call) {
  Vars operands;
  Dim start = 0;
  for (size_t i = 0; i < 3; ++i) {
    Var x = with_heads(call, i, "num_heads");
    const Dim width = x.extent(1) * x.extent(3);
    if (call.has(3) && call.input(i).rank() == 3) {
      x = x + call.input(3).slice(0, start, width).reshape({x.extent(1), 1, x.extent(3)});
    }
    start = start + width;
    operands.push_back(after(i == 0 ? Var() : call.optional(5 + i), x));
  }
  return {attend_with_mask(call, operands, call.optional(4), call.optional(5)), operands[1],
          operands[2]};
}

Results linear_attention(Call& call) {
  call.allow({"chunk_size"});  // A hint for speed.
  const std::string_view rule =
      call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const int64_t heads = call.positive("kv_num_heads");
  const Var query = split_heads(call.input(0).widened(), call.positive("q_num_heads"));
  const Var key = split_heads(call.input(1).widened(), heads);
  const Var value = split_heads(call.input(2).widened(), heads);
  const Var decay = rule.starts_with("gated")
                        ? split_heads(call.input(4).widened(), heads).apply(Op::Exp)
                        : Var();
  const Var rate = rule.ends_with("delta") ? call.input(5).widened().move_axis(2, 1) : Var();
  const Var initial =
      call.has(3) ? call.input(3).widened()
                  : key.like(0).expand({key.extent(0), heads, key.extent(3), value.extent(3)});

  const auto step = [&](Body& body, const Vars& own) {
    const auto now = [&](Var x) { return body.pass(x).gather(2, own[0]); };
    const Var row = now(key).unsqueeze(2);
    Var state = decay ? own[2] * now(decay).unsqueeze(3) : own[2];
    Var written = now(value).unsqueeze(2);
    if (rate) {
      written = (written - matmul(row, state)) * now(rate).unsqueeze(2).unsqueeze(3);
    }
    state = state + row.move_axis(2, 3) * written;
    const Var asked = now(query).unsqueeze(2);
    return Vars{own[1], state, matmul(asked, for_each_head(state, asked))};
  };
  const Dim steps = query.extent(2);
  const Vars results = count_loop(call.builder(), steps, {initial}, step);
  const Var y = results[1].reshape({steps, query.extent(0), query.extent(1) * value.extent(3)});
  return {apply_scale(y.move_axis(0, 1), nonzero_scale(call), key.extent(3))
              .cast(call.input(0).dtype()),
          results[0].cast(call.input(call.has(3) ? 3 : 0).dtype())};
}

Results rotary_embedding(Call& call) {
  const Var x = with_heads(call, 0, "num_heads");
  const int64_t stated = call.integer("rotary_embedding_dim", 0);
  const Dim turned = stated != 0 ? stated : x.extent(3);
  const Dim half = floor_div(turned, 2);
  const auto table = [&](size_t index) {
    const Var given = call.input(index);
    return (call.has(3) ? given.gather(0, call.input(3)) : given).unsqueeze(1);
  };
  const Var cosine = table(1);
  const Var sine = table(2);
  const bool is_interleaved = call.flag("interleaved");
  const Var first = x.slice(3, 0, half, is_interleaved ? 2 : 1);
  const Var second = is_interleaved ? x.slice(3, 1, half, 2) : x.slice(3, half, half);
  const Vars pair{first * cosine - second * sine, first * sine + second * cosine};
  Var y = is_interleaved ? stack(pair, 4).merge(3, 4) : concat(pair, 3);
  if (turned != x.extent(3)) {
    y = concat({y, x.slice(3, turned, x.extent(3) - turned)}, 3);
  }
  y = y.reshape(x.shape());
  return call.input(0).rank() == 3 ? join_heads(y) : y;
}

constexpr auto kAttentionRules = std::to_array<Rule>({
    {"Attention", attention},
    {"LinearAttention", linear_attention},
    {"RotaryEmbedding", rotary_embedding},
    {"ai.onnx.preview.FlexAttention", flex_attention},
    {"com.microsoft.Attention", projected_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.QAttention", quantized_attention},
});

}  // namespace

Rules attention_rules() {
  return kAttentionRules;
}

}  // namespace tenon::core::onnx
