/* Reports dangerously low blood sugar, and takes no more readings while the
   logger cannot be told. To try it, in three terminals:

     sluice run
     sluice send Meter --body "['4B', 'Mara', 'Lindqvist', '1772353815', 3.1]"
     sluice listen http://127.0.0.1:8081
*/
@App:name('bedside')

CREATE STREAM Meter (ward string, given string, family string, taken string, mmol double);

@OnError(action='wait')
CREATE SINK Lows WITH (
    type='http',
    publisher.url='http://127.0.0.1:${LOGGER_PORT:-8081}/lows',
    method='POST',
    map.type='json'
) (patient string, ward string, mmol double, epoch long);

@info(name='find-lows')
INSERT INTO Lows
SELECT str:concat(family, ', ', given) AS patient, ward, mmol,
    math:parseLong(taken) AS epoch -- the meter sends its clock as text
FROM Meter[mmol < 3.9];
