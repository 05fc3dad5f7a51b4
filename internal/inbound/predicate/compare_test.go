package predicate

import "testing"

// formPayload has what a form gives, where every value is text, beside some JSON.
const formPayload = `{"five":"5","large":"1000","price":"19.90","padded":" 007 ","minus":"-3","id":"1234567890123456789",
	"no":"false","yes":"True","blank":"","euros":"1,500","n":9000,"on":true,"sizes":["5","1000","30"],"ids":[5,7],
	"at":"2026-01-02T03:04:05Z","items":[{"size":3},{},{"size":"20"}]}`

func TestTextIsComparedAsWhatItSpells(t *testing.T) {
	for want, exprs := range map[int][]string{
		0: {
			`.five < 1000`, `.five <= 5`, `.n >= .large`, `.five < .large`, `.five < "1000"`, `.price > 9.5`, `.minus < -2`,
			`.five == 5`, `5 == .five`, `.n == "9000"`, `.price == 19.9`, `.padded == 7`, `.euros != 1500`,
			`.id == 1234567890123456789 and .id != 1234567890123456788`,
			`.no == false`, `.yes == true`, `.on == "true"`, `.no | not`, `.yes`, `if .no then false else true end`,
			`.five | IN(4, 5)`, `IN(.ids[]; "7")`, `.five as $id | .ids | index($id) == 0`, `.sizes | index([1000, 30]) == 1`,
			`.ids | contains(["5"])`, `[.five] | inside([5, 6])`, `.items | contains([{size: 20}])`,
			`.sizes - [5, 30] == ["1000"]`, `{a: .five} == {a: 5}`, `("1.10" | split(".")) > ["1", "9"]`,
			`.sizes | max == "1000" and min == "5" and sort == ["5", "30", "1000"]`, `[5, "5", "05.0"] | unique | length == 1`,
			`.items | map(.size) | min == 3 and max == 20`, `(.missing // 0) < 1000`,
			// These are as in jq.
			`.at > "2026" and .at < "2026-02" and .at[11:13] < "09"`, `.five > null`, `.missing <= null`, `"1.10" != "1.1"`,
			`.five + "." + .large == "5.1000" and .n > 1`, `"\(.five)" + .large == "51000" and .n > 1`, `.five + ("." + .large) > 5`,
			`["7", "007"] | unique | length == 2`, `.five + .large == "51000"`, `"\(.five)\(.five)" > 50`, `.no // false | . == "false"`,
		},
		-1: {
			`.five >= 1000`, `.five > .large`, `.five != 5`, `.n != "9000"`, `.padded == "7"`, `.blank == 0`, `.five == true`,
			`.missing < 1000`, `.missing >= 1000`, `1000 > .missing`, `.missing < "2026-01-01"`, `.missing <= .absent`,
			`.no`, `.no and true`, `false or .no`, `select(.no)`, `any(.no; .)`, `[.no] | all`,
		},
	} {
		for _, expr := range exprs {
			if got, err := mustCompile(t, ".payload | "+expr).First(delivery(formPayload), nil, nil); got != want || err != nil {
				t.Errorf("%s: got %d, %v; want %d", expr, got, err, want)
			}
		}
	}
}

func TestWhatHasNoOrderFaults(t *testing.T) {
	for expr, part := range map[string]string{
		`.euros >= 1000`:                    "tonumber",
		`.blank < 1000`:                     "tonumber",
		`.on > 0`:                           "boolean",
		`.sizes > 0`:                        "length",
		`.items[0] >= "a"`:                  "length",
		`.n >= $params.lrage`:               "$params.lrage is not set",
		`.five + .large > 2000`:             "tonumber",
		`(.five * 100) as $n | $n >= 1000`:  "tonumber",
		`.sizes | add | . == 1035`:          "tonumber",
		`.five - 1 > 0`:                     "tonumber",
		`.price | floor`:                    "tonumber",
		`[.five, .euros] | max | . >= 1000`: "tonumber",
	} {
		t.Run(expr, func(t *testing.T) {
			_, err := mustCompile(t, ".payload | "+expr).First(delivery(formPayload), nil, nil)
			checkMessage(t, err, 0, part)
		})
	}
}
