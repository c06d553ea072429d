vars: {site: north, env.WARD: east, env.UNSET: ""}
resources:
  counts: {state: {}}
  lab: {sql: {url: "postgres://sluice@127.0.0.1/lab"}}
  out: {file: {dir: out}}
  to-inner: {channel: inner}

channels:
  bare:
    dialect: mirth
    filter: msg['MSH']['MSH.9']['MSH.9.2'] != 'A08'
    transform: for each (var pid in msg.PID) pid['PID.5']['PID.5.1'] = $('site') + $('mirth_type');
    destinations:
      print: {log: {}}

  chain:
    dialect: mirth
    source: {http: {listen: "127.0.0.1:28611", path: /in, subpaths: true, keep_url: true, keep_headers: ["*"]}}
    format: text
    transform: |
      $c('word', tidy(msg)); $c('lost', function () {}); $c('xml', <a><b>1</b></a>); $c('id', (<a id="7"/>).@id);
    mirth:
      inbound: {type: raw}
      code_templates: [templates/tidy.js, {file: templates/shout.js, contexts: [source]}]
      response: Postprocessor
      postprocessor: |
        var all = message.getConnectorMessages();
        return [all.get(0).getStatus(), all.size(), $r('d1') && $r('First').getStatus(), $r('d3') && $r('d3').getMessage(), $('queuedSaw')].join('|');
    destinations:
      first:
        filter: $c('filterSaw', 'it'); return msg != 'skip';
        transform: if (msg == 'throw') noSuchFunction();
        http: {url: "http://127.0.0.1:28612/{{+meta.path}}?{{+meta.parameters}}"}
        errors: {on_error: store}
        mirth:
          name: First
          queue: never
          content: ${word} ${xml}${id}
          values: {path: "a/${word}"}
          parameters: [{name: q, value: "${word} x"}]
      queued:
        after: first
        transform: $c('queuedSaw', $r('d1').getStatus() + ' ' + $('filterSaw'));
        http: {url: "http://127.0.0.1:28612/queued"}
        mirth: {queue: always}
      last:
        after: queued
        javascript: return $r('d2').getStatus() + ' after ' + $c('queuedSaw') + ' of ' + connectorMessage.getRawData();

  numbers:
    dialect: mirth
    format: json
    transform: |
      $c('order', msg); $c('more', JSON.parse('[7]')); $c('own', {n: 5}); $c('id', msg.id);
      channelMap.word = 'set';
    destinations:
      print:
        log: {}
        transform: |
          var seen = [channelMap['word']];
          for each (var v in Maps.map('a', 'b')) seen.push(v);
          $c('seen', seen.join());
        mirth: {content: "$order.id $order.weight #foreach($n in $order.sizes)$n,#end $more[0] $own.n $id $seen"}

  acks:
    dialect: mirth
    source: {mllp: {listen: "127.0.0.1:28613", charset: utf-8}}
    transform: |
      $c('who', msg['PID']['PID.5']['PID.5.1'].toString());
      if ($c('who') == 'Bad') throw 'no';
      if ($c('who') == 'Quiet') destinationSet.remove('lab');
    mirth:
      inbound: {type: hl7, ack: {error_text: "Failed for ${who}", date_format: yyyy}}
      response: ack_after_destinations
    destinations:
      lab:
        mllp: {address: "127.0.0.1:28614", ack: any, verbatim: true}
        mirth:
          queue: on_failure
          validate_response: true
          response_inbound: {type: raw}
          response_transformer: if (responseStatus == QUEUED && $('who') == 'Hopeless') responseStatus = ERROR;
      plain:
        mllp: {address: "127.0.0.1:28614", ack: any, verbatim: true}
        errors: {on_error: store}
        mirth: {queue: never, validate_response: true}

  stateful:
    dialect: mirth
    format: text
    uses: [counts, lab, out, to-inner]
    on_start: |
      globalChannelMap.put('db', DatabaseConnectionFactory.createDatabaseConnection('org.postgresql.Driver', 'jdbc:postgresql://db/lab?ssl=true', 'u', 'p'));
      $gc('seen', new java.util.ArrayList());
    transform: |
      var rows = $gc('db').executeCachedQuery('SELECT name, born FROM patients WHERE mrn = ?', [String(msg)]);
      rows.next();
      $gc('seen').add(rows.getString('NAME'));
      FileUtil.write('/data/out/seen.txt', true, rows.getInt('born') + 1);
      if (rows.getBigDecimal('born').setScale(1).scale() != 1) throw 'a column is a BigDecimal';
      logger.info(router.routeMessage('The Inner', new RawMessage('hi', null, {from: 'outer'})).getMessage());
      msg = $gc('seen') + ' ' + globalChannelMap.keySet().size();
    mirth:
      inbound: {type: raw}
      global_channel_map: counts
      clear_on_start: true
      databases: {"jdbc:postgresql://db/lab": lab}
      folders: {/data/out: out}
    destinations:
      print: {log: {}}

  inner:
    dialect: mirth
    format: text
    transform: $r('answer', msg + ' from ' + $s('from'));
    mirth: {name: The Inner, response: answer, inbound: {type: raw}}
    destinations:
      nowhere: {mirth: {discard: true}}

  rows:
    dialect: mirth
    source: {timer: {every: 1h}}
    uses: [lab]
    mirth:
      inbound: {type: xml}
      database_reader: {database: lab, select: "SELECT * FROM results WHERE site = ${site}", update: "UPDATE results SET done = true WHERE id = ${ID}"}
    destinations:
      print: {log: {}}

  batch:
    dialect: mirth
    format: text
    transform: msg = $s('batchSequenceId') + ':' + msg.row.column2;
    mirth: {inbound: {type: delimited, batch: {by: record}}, outbound: {type: raw}}
    destinations:
      print: {log: {}}

  evaluates:
    dialect: mirth
    format: text
    uses: [lab]
    transform: |
      var db = DatabaseConnectionFactory.createDatabaseConnection('pool', 'proxool.a:org.postgresql.Driver:jdbc:postgresql://db/lab', 'u', 'p');
      try { msg = String(eval(String(messageObject.getRawData()))) } catch (e) { db.executeUpdate('ROLLBACK;'); msg = 'caught ' + e.message }
    mirth:
      inbound: {type: raw}
      databases: {"jdbc:postgresql://db/lab": lab}
    destinations:
      print: {log: {}}

  keeps:
    dialect: mirth
    source: {http: {listen: "127.0.0.1:28619", keep_url: true, keep_headers: ["*"]}}
    format: text
    uses: [counts]
    on_start: $gc('env', java.lang.System.getenv()); $gc('until', new Date(5000));
    transform: $c('lines', msg.Content.split('\r\n').length); $c('year', $gc('until').getUTCFullYear() + ' ' + typeof java.util.Date().getTime());
    mirth: {inbound: {type: xml}, outbound: {type: hl7}, http_request: {xml: true, metadata: true, whole_multipart: true}, global_channel_map: counts}
    destinations:
      print: {log: {}, uses: [counts], mirth: {content: "${env.get('WARD')} ${lines} ${year}"}}
