package cli

func tourSchedules(sh shell) {
	sh.t.Setenv("TZ", "Asia/Tokyo")
	sh.run("schedule add nightly --title Update --schedule", "0 25 * * *").fails(exitRefused, "schedule", "cron hour", "a valid example")
	sh.run("schedule add nightly --title Update --priority low --schedule", "0 3 * * *", "--payload", `{"n":1}`).
		prints("TZ=Asia/Tokyo 0 3 * * *", "schedule:nightly", `{"n":1}`, "low", "03:00 JST")
	sh.run("schedule change nightly --schedule", "TZ=UTC Sat 09:00").prints("TZ=UTC Sat 09:00", `{"n":1}`, "18:00 JST")
	sh.run("schedule change nightly --payload null").prints("Update").hides(`{"n":1}`)
	sh.run("schedule list").prints("nightly", "Sat 09:00", "inbox", "Update")
	sh.run("schedule delete nightly").prints("Deleted")
	sh.run("schedule list").prints("No schedules.")
}
