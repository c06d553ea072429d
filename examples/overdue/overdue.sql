/* Reports each order that has no result within the hour, even if Sluice was
   restarted meanwhile. To try it, start `sluice run`, and in another terminal:

     sluice send Orders --body "['A17', '7001', 'potassium']"
     sluice state
*/
@App:name('overdue')

CREATE STREAM Orders (id string, patient string, test string);
CREATE STREAM Results (id string, reading double);
CREATE SINK Overdue WITH (type='log') (id string, patient string, test string);

@info(name='no-result')
INSERT INTO Overdue
SELECT o.id, o.patient, o.test
FROM every o=Orders -> NOT Results[id == o.id] FOR 1 hour;
