package com.example;

import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.lucene.search.Query;
import org.apache.solr.handler.RequestHandlerBase;
import org.apache.solr.request.SolrQueryRequest;
import org.apache.solr.response.SolrQueryResponse;
import org.apache.solr.search.QParser;
import org.apache.solr.security.AuthorizationContext;

/** Notes each query while it runs. Solr's parser allocates nearly all that it keeps. */
public class Audit extends RequestHandlerBase {
    static final Map<UUID, Query> RUNNING = new ConcurrentHashMap<>();

    @Override
    public void handleRequestBody(SolrQueryRequest request, SolrQueryResponse response)
            throws Exception {
        Query query = QParser.getParser(request.getParams().get("q"), request).getQuery();
        UUID id = UUID.randomUUID();
        RUNNING.put(id, query); // FAULT: never removed
        response.add("matches", request.getSearcher().count(query));
        if (request.getParams().getBool("fixed"))
            RUNNING.remove(id);
    }

    @Override
    public String getDescription() {
        return "Counts a query's matches";
    }

    @Override
    public Name getPermissionName(AuthorizationContext context) {
        return Name.READ_PERM;
    }
}
