/* Alerts when a patient has three high glucose readings within ten minutes.
   To try it, start `sluice run`, and in another terminal send this three times:

     sluice send Readings --body "['7001', 260]"
*/
@App:name('highs')

CREATE STREAM Readings (patient string, mgdl double);
CREATE SINK Alerts WITH (type='log') (patient string, highs long, worst double);

@info(name='three-highs')
INSERT INTO Alerts
SELECT patient, count() AS highs, max(mgdl) AS worst
FROM Readings[mgdl > 220] WINDOW SLIDING_TIME(10 min)
GROUP BY patient
HAVING highs >= 3;
