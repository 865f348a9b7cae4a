package sql_test

import "fmt"

// shop is the tables of most tests. None has a delay.
const shop = `
CREATE TABLE clicks (customer STRING, campaign STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts, PRIMARY KEY (customer) NOT ENFORCED);
CREATE TABLE orders (id BIGINT, customer STRING, amount INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
CREATE TABLE payments (id BIGINT, customer STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
`

const hourly = "TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR)"

// at takes a time of day such as 15:00, or 15:00:00.001.
func at(clock string) string {
	if len(clock) == len("15:00") {
		clock += ":00"
	}
	return `"2025-06-27T` + clock + `"`
}

func click(customer, campaign, clock string) string {
	return fmt.Sprintf(`{"customer":%q,"campaign":%q,"ts":%s}`, customer, campaign, at(clock))
}

// order's amount is ten times its id.
func order(id int, customer, clock string) string {
	return fmt.Sprintf(`{"id":%d,"customer":%q,"amount":%d,"ts":%s}`, id, customer, 10*id, at(clock))
}

func payment(id int, customer, clock string) string {
	return fmt.Sprintf(`{"id":%d,"customer":%q,"ts":%s}`, id, customer, at(clock))
}
