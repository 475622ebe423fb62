//go:build peer

package test

import (
	"strings"

	"vorodb/internal/types"
)

// samples holds texts of each type between bars: ordinary values, other spellings and the edges of ranges.
var samples = map[types.Type]string{
	types.Boolean: "t|f| yes |OFF|1",
	types.Int2:    "0|1|-1|2|7|-32768|32767|0x1F",
	types.Int4:    "0|1|-1|2|3|4|-2|5|12|30|100|2020|1_000| 007 |-2147483648|2147483647",
	types.Int8:    "0|1|-1|3|-7|10239|20971520|4294967296|-9223372036854775808|9223372036854775807",
	types.Float4:  "0|-0|1|-1.5|0.1|2.5|1e6|123456.7|1e-5|3.4e38|1e-44|33554448|NaN|Infinity|-inf",
	types.Float8:  "0|-0|1|-1|0.5|2|-2.5|3.5|0.1|10|59.999|1e15|123456789.125|1e23|1e-5|1.7e308|5e-324|NaN|Infinity|-Infinity",
	types.Numeric: "0|0.00|1|-1|2|0.5|-2.5|1.005|10|0.0001234|99999.99995|-123456.789|1e10|1.5e-20|9223372036854775807.5|" +
		"123456789012345678901234567890.0987654321|NaN|Infinity|-Infinity",
	types.Text: `|a|b|abc|Hello World|  padded  |a,b,,c|,|héllo wörld ✓|it's|back\slash|"q"|1|-2|0|NULL|select|a%|%l_o%|^a.c$|(l+)(o)?|[a-c]+|\s*|` +
		`g|i|%s and %L|%2$5s|hex|base64|escape|UTF8|year|month|week|day|hours|second|milliseconds|epoch|quarter|dow|doy|century|julian|timezone|` +
		`Asia/Kolkata|America/New_York|PST|YYYY-MM-DD|YYYY-MM-DD HH24:MI:SS.US TZ|FMDay, FMDDth Mon YY HH12 am|Month IW "Q"Q DDD OF|999,990.00|FM999.099|0009|$99.9|90.0%|2024-02-29`,
	types.Varchar:  "|abc|ab  |12",
	types.Bpchar:   "|abc|ab  ",
	types.Name:     "abc|a|" + strings.Repeat("long é ", 12),
	types.Char:     `a|Z||\351`,
	types.Oid:      "0|23|4294967295|-2",
	types.TID:      "(0,1)|(0,2)|(7,300)|(4294967295,1)",
	types.Bytea:    `|abc|\x00ff10|\x61 62|a\\b\001|` + strings.Repeat("0123456789", 12),
	types.UUID:     "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{A0EEBC999C0B4EF8BB6D6BB9BD380A12}|00000000-0000-0000-0000-000000000000",
	types.Date:     "2000-01-01|2024-02-29|1999-12-31|2021-01-31|20200308|Jan 8, 1999|1/8/99|8-Feb-2001|0044-03-15 BC|0001-01-01|5874897-12-31|infinity|-infinity",
	types.Time:     "00:00|04:05:06.789|23:59:59.999999|24:00:00|4:05 PM|040506",
	types.Interval: "0|1 day|-1 day|1 mon|1 year 2 mons -3 days 04:05:06.789|-36 hours|1.5 weeks|90 min ago|P1Y2M3DT4H5M6.5S|1-2|3 4:05|0.000001 s|-1.75 months|178000000 years",
	types.Timestamp: "2000-01-01|2024-02-29 12:34:56.789|1999-12-31T23:59:59.999999|2021-03-14 02:30|2021-11-07 01:30|1969-07-20 20:17:40+05|" +
		"Fri Jan 8 04:05:06 1999|0044-03-15 12:00 BC|294276-12-31 23:59:59|epoch|infinity|-infinity",
	types.TimestampTZ: "2000-01-01 00:00Z|2024-02-29 12:34:56.789+05:30|2021-03-14 02:30|2021-11-07 01:30|2021-03-13 07:30 UTC|2020-01-31 23:00 -0800|" +
		"2022-06-01 12:00 Europe/Paris|1999-01-08 04:05:06 PST|1800-01-01 00:00+00|infinity|-infinity",
	types.JSON:  documents,
	types.JSONB: documents,
	types.JSONPath: `$|$.a|$.*|$[*]|$[0]|$[last]|$."b"[1]|$.a.c[*] ? (@ >= 1)|$.a == 1|$.a != $a|$ > 1 OR $ == "a"|$[*] == null|!($.b < 15) && exists($.a)|` +
		`$ ? (@ starts with "a")|$.abc like_regex "^X" flag "i"|$.* ? (@.c == 2 OR @ == true)|$ <= true`,
	types.Vector:  "[1,2,3]|[0,0,0]| [ -1.5, .25, 4e2 ] |[0.1,0.2,0.3]|[3e38,1e-40,-0]|[1,2]|[7]|[65520,1,1]",
	types.HalfVec: "[1,2,3]|[0,0,0]|[-1.5,0.1,400]|[65504,1e-7,-0]|[1,2]",

	types.Int4.Array():    "{}|{1}|{1,2,3}|{3,NULL,1,3}|{2,2}|[0:2]={4,5,6}|{{1,2},{3,4}}| { 1 , 2 } ",
	types.Int8.Array():    "{1,2}|{9223372036854775807}",
	types.Float4.Array():  "{1.5,2,3}|{NaN}|{0.1}",
	types.Float8.Array():  "{0.1,1e300}|{1,2,3}|{NULL}",
	types.Numeric.Array(): "{1.0,2.50,3}|{1e50}",
	types.Text.Array():    `{}|{a}|{a,b}|{b,0}|{a,1,c}|{-1}|{"x y","",NULL,"null","q\"\\",a\,b}|{{a,b},{c,d}}`,
	types.Boolean.Array(): "{t,f,NULL}",
	types.Vector.Array():  `{"[1,2]","[3]"}`,
	types.JSONB.Array():   `{"{\"a\": 1}",2}`,
	types.Date.Array():    "{2020-01-01,infinity}",
}

const documents = `null|true|1.50|-2e3|"a"|"é\n\u00e9\ud83d\ude00"|[]|{}|[1, "a", null, [2,3], {"b":false}]|["a","b"]|[1]|{"a":1}|` +
	` {"b": [10, 20], "a": {"b": null, "c": [1]}, "abc": "x", "1": 2}|{"a":1,"a":[0,{"c":2.0}]}`

// fittedTypes are the targets of casts that have modifiers.
var fittedTypes = []string{
	"numeric(5,2)", "numeric(3)", "numeric(2,-2)", "numeric(3,5)", "varchar(2)", "char(4)", "varchar(1)[]", "numeric(3,1)[]",
	"time(1)", "timestamp(0)", "timestamptz(2)", "interval(1)", "interval year", "interval day to minute", "vector(3)", "halfvec(3)",
}
