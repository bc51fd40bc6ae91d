#include "order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fulgur/value.hpp>

namespace orders {

static_assert(fulgur::bytes_padding >= simdjson::SIMDJSON_PADDING);

namespace {

simdjson::simdjson_result<simdjson::dom::element> parse(simdjson::dom::parser& parser,
                                                        std::string_view text) {
  // Later versions of simdjson skip a byte order mark themselves.
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return parser.parse(text.data(), text.size(), false);
}

}  // namespace

[[gnu::flatten]] std::string_view OrderChecker::flaw_in(std::string_view text) {
  simdjson::dom::element document;
  if (parse(parser_, text).get(document)) return "the value is not valid JSON";
  simdjson::dom::object order;
  if (document.get(order)) return "the value is not a JSON object";

  std::string_view id;
  if (order["order_id"].get(id) || id.empty()) return "order_id must be a non-empty string";
  double amount = 0;
  if (order["amount"].get(amount) || amount <= 0) return "amount must be a number above 0";
  std::string_view currency;
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  if (order["currency"].get(currency) || currency.size() != 3 || !std::ranges::all_of(currency, is_upper)) {
    return "currency must be three upper-case letters";
  }
  simdjson::dom::array items;
  if (order["items"].get(items) || items.size() == 0) return "items must be a non-empty list";
  for (const simdjson::dom::element item : items) {
    std::uint64_t quantity = 0;
    if (item["quantity"].get(quantity) || quantity < 1)
      return "each item needs an integer quantity of at least 1";
  }
  return {};
}

Order OrderReader::read(std::string_view text) {
  const simdjson::dom::object order = parse(parser_, text);
  const simdjson::dom::element amount = order["amount"];
  amount_ = amount.is_uint64() ? fmt::to_string(amount.get_uint64().value())
                               : fmt::to_string(amount.get_double().value());
  Order result{order["order_id"].get_string(), std::nullopt, order["currency"].get_string(), amount_};

  simdjson::dom::element customer;
  if (order["customer_id"].get(customer) || customer.is_null()) return result;
  customer_ = customer.is_string() ? std::string(customer.get_string().value()) : simdjson::minify(customer);
  result.customer = customer_;
  return result;
}

}  // namespace orders
